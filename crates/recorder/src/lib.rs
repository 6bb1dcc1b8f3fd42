//! Kokkos events in, a `Profile` out. Internal to the workspace.
//!
//! A connector is a [`View`] of the profile, exported as a [`Recording`].

mod builder;
mod call_stats;
mod gpu;
mod memory;
mod metrics;
mod recorder;
mod recording;
mod row;
mod sampler;
mod thread;

pub use kokkoscope_gpu::{CUPTI, GPU_TIMING};
pub use kokkoscope_mpi::{CALLS as MPI_CALLS, MERGE as MPI, TIMEOUT as MPI_TIMEOUT, is_under_mpi};
pub use kokkoscope_profile::JOB;
pub use recording::{PROFILE, Recording, View};
