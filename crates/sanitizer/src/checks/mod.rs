//! One file for each kind of bug, with the words of its findings.

mod bounds;
pub mod divergence;
pub mod dual_view;
pub mod fences;
mod host_memory;
mod idioms;
mod launch_limit;
mod mirrors;
pub mod private_variables;
pub mod races;
mod sides;
mod stale;
mod stale_wording;
mod uninitialized;
