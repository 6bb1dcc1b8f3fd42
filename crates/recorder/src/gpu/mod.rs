//! What device timing adds to a profile.

mod host_trace;
mod idle;
mod rows;
mod times;
mod windows;

pub use host_trace::{Doing, Stretch, Trail};
pub use idle::{Cause, Idle};
pub use rows::{GpuShare, Launch, Names};
pub use times::GpuTimes;
