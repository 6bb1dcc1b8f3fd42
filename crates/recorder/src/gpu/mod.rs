//! What device timing adds to a profile.

mod idle;
mod rows;
mod sampling;
mod times;

pub use idle::{Cause, Idle};
pub use rows::{GpuShare, Launch, Names};
pub use times::GpuTimes;
