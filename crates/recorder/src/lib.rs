//! Kokkos events in, a `Profile` out. Internal to the workspace.
//!
//! A connector is a [`View`] of the profile, exported as a [`Recording`].

mod activity;
mod gaps;
mod gpu;
mod gpu_consumer;
mod gpu_snapshot;
mod host_threads;
mod levels;
mod memory;
mod metrics;
mod recorder;
mod recording;
mod sampler;
mod sections;
mod snapshot;
mod tally;
mod thread;
mod trail;
mod tree;
mod usage;

pub use kokkoscope_gpu::{CUPTI, GPU_TIMING};
pub use kokkoscope_mpi::{CALLS as MPI_CALLS, MERGE as MPI, TIMEOUT as MPI_TIMEOUT, is_under_mpi};
pub use kokkoscope_profile::JOB;
pub use recording::{PROFILE, Recording, View};
