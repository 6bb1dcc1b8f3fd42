//! Finds the bugs that only a GPU would show. Internal to the workspace.
//!
//! Each byte of each view has a [`state`] in shadow memory, which [`pages`] finds from its address. The entry
//! points test that state against their thread's [`Traps`], and only an access that trips them comes here.
//! A [`Sanitizer`] takes such accesses and the fake GPU's events, and each file of `checks` judges one kind of bug.
//! Missing fences and races are found from the `order` of accesses.

mod access;
mod allocation;
mod block;
mod checks;
mod copies;
mod engine;
mod events;
mod kernels;
mod links;
pub mod memory;
mod namesake;
mod order;
mod ordering;
mod origin;
pub mod pages;
mod quarantine;
mod reports;
mod sanitizer;
mod site;
pub mod state;
mod statement;
mod syncs;
#[cfg(test)]
mod tests;
mod thread;

pub use allocation::{Allocation, OutOfMemory, Shape, Space};
pub use checks::dual_view::{DualView, DualViewEvent, Side};
pub use copies::Transfer;
pub use engine::Engine;
pub use order::messages::{Awaited, Request};
pub use order::queues::Wait;
pub use order::schedule::{Iterations, Pattern};
pub use order::team::{Construct, Nest, TeamEvent};
pub use sanitizer::Sanitizer;
pub use site::KernelName;
pub use thread::{Access, Agent, Atomicity, Index, Kind, Launch, Thread, Traps};
