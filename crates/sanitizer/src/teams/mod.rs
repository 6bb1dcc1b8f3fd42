//! Follows the threads and lanes of the running team, for the bugs that are no conflict on a view.
//!
//! These trackers run without the lock and only detect. What they return goes to the rules `divergent_barrier`,
//! `private_variable` and `missing_single`.

pub mod contributions;
pub mod convergence;
pub mod missed_write;
mod single_writes;
pub mod variables;
