//! How the kernels of a run were timed.

use serde::{Deserialize, Serialize};

/// How kernel times were taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// By the host's clock: the kernels had finished when they returned.
    Host,
    /// By the host's clock, between two fences.
    Fenced,
    /// By the GPU. A node's host time is then that of the launch.
    Device,
    /// By the GPU in short windows, from which the times of all calls are estimated.
    Sampled,
    /// Device timing failed during the run. A GPU kernel has only the time of its launch.
    Stopped,
}

impl Timing {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Host => "host clock",
            Self::Fenced => "host clock between fences",
            Self::Device => "GPU clock through CUPTI, without fences",
            Self::Sampled => "estimated from the GPU clock through CUPTI in sampled windows, without fences",
            Self::Stopped => {
                "host clock without fences, since CUPTI failed: a GPU kernel's time is that of its launch"
            }
        }
    }
}

/// What device timing saw of the GPUs as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceUse {
    /// Time in which a GPU had work, so overlapping streams count once.
    pub busy_ns: u64,
    pub idle_ns: u64,
    pub dropped_records: u64,
}
