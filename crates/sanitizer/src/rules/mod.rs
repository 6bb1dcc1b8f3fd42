//! One file for each kind of bug, with the words of its findings.

mod divergent_barrier;
mod launch_limit;
mod layout;
pub mod missing_fence;
mod missing_single;
mod out_of_bounds;
mod private_variable;
mod race;
mod stale;
mod uninitialized;
mod wrong_side;
