//! What each event, fault and intercepted call does to the shadows, and which accesses are findings.
//!
//! A method that changes a shadow ends with [`Guard::protect`], which makes the pages match it. That can fail and
//! drop the shadow, so a shadow is looked up again after each call that may protect.

mod copies;
mod faults;
mod gpu_kernels;
mod host_blocks;
mod kernels;
mod marks;
mod observer;
mod pins;
mod state;
mod verdict;
mod views;

pub use state::{Guard, GuardedCopy, Pin};
