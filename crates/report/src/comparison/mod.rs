//! What changed between the old runs and the new, and whether that is more than noise.

mod answer;
mod change;
mod exact;
mod flame;
mod interval;
mod json;
mod rows;
mod side;
mod tables;
mod verdict;

pub use interval::{LEAST_TURNS, MOST_TURNS};
pub use verdict::{Comparison, Gate};
