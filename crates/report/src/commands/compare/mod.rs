//! `kokkoscope compare` and `diff`: what changed between the old runs and the new, and whether that is more
//! than noise.
//!
//! The command runs the sides in the order old, new, new, old, so that neither gains from going first. One
//! execution of each side is a *turn*.
//!
//! 1. `side` matches the Kokkos runs of the turns. `totals` and `rows` make a `Change` of each row, matched by
//!    name. A row's time is its sum over a run, as a mean per rank, and on the GPU if it ran there.
//! 2. `confidence` bounds each change, and `verdict` shares the risk among the rows and decides.
//! 3. `exact` compares the counts, for which one run of each side is enough.
//! 4. `answer`, `tables` and `flame` make the document, and `json` is for scripts.
//!
//! A stored baseline is not paired with the new runs, and knows only the noise of the minutes in which it ran.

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
