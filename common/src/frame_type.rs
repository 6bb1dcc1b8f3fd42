//! The kinds of timed frame, and how each output spells them.

use serde::{Deserialize, Serialize};

/// What a timed frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FrameType {
    /// `Kokkos::parallel_for`
    For,
    /// `Kokkos::parallel_reduce`
    Reduce,
    /// `Kokkos::parallel_scan`
    Scan,
    /// `Kokkos::single`
    Single,
    /// `Kokkos::Profiling::pushRegion`
    Region,
    /// `Kokkos::deep_copy`
    Copy,
    /// `Kokkos::fence`
    Fence,
    /// Work on a GPU that has no Kokkos label, such as a graph replay. No event has this type.
    Device,
    /// A call of an MPI function. No event has this type.
    Mpi,
}

impl FrameType {
    /// Whether frames of this type are kernels.
    #[inline]
    pub fn is_kernel(self) -> bool {
        matches!(self, Self::For | Self::Reduce | Self::Scan | Self::Single)
    }

    /// The short name: `for`, `region`.
    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }

    /// The name in the kernel log: `parallel-for`.
    pub fn log_name(self) -> &'static str {
        self.spellings()[1]
    }

    /// The name in the timer's table: `ParFor`.
    pub fn table_name(self) -> &'static str {
        self.spellings()[2]
    }

    /// The name in the timer's JSON: `PARALLEL_FOR`.
    pub fn constant_name(self) -> &'static str {
        self.spellings()[3]
    }

    fn spellings(self) -> [&'static str; 4] {
        match self {
            Self::For => ["for", "parallel-for", "ParFor", "PARALLEL_FOR"],
            Self::Reduce => ["reduce", "parallel-reduce", "ParRed", "PARALLEL_REDUCE"],
            Self::Scan => ["scan", "parallel-scan", "ParScan", "PARALLEL_SCAN"],
            Self::Single => ["single", "single", "Single", "SINGLE"],
            Self::Region => ["region", "region", "Region", "REGION"],
            Self::Copy => ["copy", "copy", "Copy", "COPY"],
            Self::Fence => ["fence", "fence", "Fence", "FENCE"],
            Self::Device => ["device", "device", "Device", "DEVICE"],
            Self::Mpi => ["mpi", "mpi", "MPI", "MPI"],
        }
    }
}

impl std::fmt::Display for FrameType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
