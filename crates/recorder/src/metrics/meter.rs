//! A metric, and how to measure it.

use kokkoscope_common::Event;
use kokkoscope_profile::Metric;

pub struct Meter {
    pub metric: Metric,
    /// What an event adds to the frame that it begins, or else to the one that it happens in.
    pub measure: fn(&Event<'_>) -> Option<u64>,
    /// What an MPI call of this many bytes adds to its own frame.
    pub of_mpi: fn(u64) -> Option<u64>,
}
