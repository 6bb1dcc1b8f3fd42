//! One file for each kind of bug, with the words of its findings.

mod bounds;
pub mod dual_view;
mod host_memory;
mod launch_limit;
mod mirrors;
mod sides;
mod stale;
mod stale_wording;
mod uninitialized;
