//! What the runtime reports of the program, as plain data. The traffic meter takes the same events.

mod access;
mod allocation;
mod asynchronous;
mod dual_view;
mod launch;
mod team;

pub use access::{Access, Agent, Atomicity, Index, Kind};
pub use allocation::{Allocation, OutOfMemory, Shape, Space};
pub use asynchronous::{Instance, Request, Transfer, Wait};
pub use dual_view::{DualView, DualViewEvent, Side};
pub use launch::{Iterations, KernelName, Launch, Pattern, Peek};
pub use team::{Construct, Nest, TeamEvent};
