//! What changed between the old runs and the new, and whether that is more than noise.

mod answer;
mod change;
mod confidence;
mod elapsed;
mod exact;
mod execution;
mod flame;
mod json;
mod rows;
mod side;
mod slots;
mod tables;
mod totals;
mod verdict;

pub use confidence::{LEAST_TURNS, MOST_TURNS};
pub use elapsed::Elapsed;
pub use execution::Execution;
pub use verdict::{Comparison, Threshold};
