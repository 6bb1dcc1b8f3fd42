//! One file for each kind of bug, with the words of its findings.

mod bounds;
pub mod divergence;
pub mod dual_view;
pub mod fences;
mod host_memory;
mod idioms;
mod launch_limit;
mod layout;
mod mirrors;
mod namesakes;
pub mod private_variables;
mod race_wording;
pub mod races;
mod sides;
mod stale;
mod stale_wording;
pub mod team_results;
mod uninitialized;
