//! What device timing adds to a profile: each frame's time on the GPU, and why the GPU was idle.
//!
//! The GPU's records come long after the launches, mostly on CUPTI's thread. `rows` adds each to the frame that
//! launched it. `idle` lays the intervals between them over the `host_trace` of the launching thread. `windows`
//! estimates what sampled timing did not see.

mod host_trace;
mod idle;
mod rows;
mod times;
mod windows;

pub use host_trace::{HostState, HostTrace, Interval};
pub use idle::{Cause, Idle};
pub use rows::{GpuShare, Launch, Names};
pub use times::GpuTimes;
