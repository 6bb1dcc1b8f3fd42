//! Kokkos events in, a `Profile` out. Internal to the workspace.
//!
//! A connector implements [`ProfileView`] and exports it as a [`Recording`]. The modules, from the outside in:
//!
//! - `recording` is the `Tool` that Kokkos calls. It writes the profile when a report is due.
//! - `recorder` holds all state, and passes each event to the part that it concerns.
//! - `thread` times one thread's frames and gaps. This is the hot path.
//! - `memory`, `gpu` and `sampler` keep the allocations, the GPUs' records and the samples.
//! - `metrics` has all that is measured of a frame beside its time.
//! - `builder` joins all these into a profile, and turns clock ticks into nanoseconds.
//!
//! # Adding a metric
//!
//! Copy `metrics/allocated_bytes.rs`, describe the new metric in the copy, and add it to `METERS` in
//! `metrics/mod.rs`. The file, the merge and the reports then have it. `metrics/mod.rs` gives the steps in
//! full, also for a metric of the GPU.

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

pub use kokkoscope_common::settings::of_command::{GPU_TIMING, MPI_CALLS, PROFILE};
pub use kokkoscope_gpu::CUPTI;
pub use kokkoscope_mpi::{MERGE as MPI, TIMEOUT as MPI_TIMEOUT, is_under_mpi};
pub use kokkoscope_profile::JOB;
pub use recording::{ProfileView, Recording};
