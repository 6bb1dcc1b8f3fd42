//! How a tool leaves its work to the sanitizer, and how it notices a program that should have one.

mod runtime;
mod unchecked;

pub use runtime::{Receive, hand_over, pass_on_report, start_traffic, take_traffic};
pub(crate) use unchecked::NOT_CHECKED;
pub use unchecked::{FAKE_GPU_SPACE, Unchecked};
