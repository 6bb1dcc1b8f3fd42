//! Times the application's MPI calls, and merges the profiles of all ranks over its MPI. Internal to the workspace.
//!
//! The merge runs inside `MPI_Finalize`. That is the one point where this rank has no collective
//! of its own left that ours could be paired with, and a failing rank never gets there.

mod abi;
mod buffers;
mod channel;
mod endings;
mod high_water;
mod library;
mod message_size;
mod rank_merge;
mod reduce;
mod timing;
pub mod world;

pub use buffers::{Span, handle_bytes, is_proc_null, rank_in, span_of};
pub use endings::{report_at_abort, wants_partial_reports};
pub use high_water::HighWaterMark;
pub use library::function_of;
pub use rank_merge::{MERGE, Participant, RankMerge, TIMEOUT, is_under_mpi};
pub use timing::{CallTimer, time_calls, time_calls_of_new_libraries};
