//! What is computed from the times of one process: its loop, and where its host spent them.

use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SteadyLoop {
    pub from_ns: u64,
    pub to_ns: u64,
    pub steps: u64,
    /// A frame that runs once in each step.
    pub marker: String,
    /// The steps over time, as pairs of a start and the number of steps from then to the next pair.
    pub curve: Vec<(u64, u64)>,
    /// The other levels, the rarest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<OtherLevel>,
}

impl SteadyLoop {
    pub fn length_ns(&self) -> u64 {
        self.to_ns.saturating_sub(self.from_ns)
    }

    /// The time by which this share of the steps is done.
    pub fn time_after(&self, share: f64) -> u64 {
        let mut rest = share * self.curve.iter().map(|&(_, steps)| steps as f64).sum::<f64>();
        let ends = self.curve.iter().skip(1).map(|&(from, _)| from).chain([self.to_ns]);
        for (&(from, steps), to) in self.curve.iter().zip(ends) {
            if rest < steps as f64 {
                return from.saturating_add((to.saturating_sub(from) as f64 * rest / steps as f64) as u64);
            }
            rest -= steps as f64;
        }
        self.to_ns
    }
}

/// Frames that repeat in a loop more or less often than its steps, such as a solver's sweeps or the output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherLevel {
    pub marker: String,
    pub calls: u64,
    /// The order of the calls does not show which of the two the author would call the step.
    pub could_be_step: bool,
}

/// Means over the ranks, in nanoseconds. What is nested counts for the outermost frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostTime {
    pub wall: f64,
    pub kernels: f64,
    pub copies: f64,
    pub fences: f64,
    pub mpi: f64,
    /// The time in no kernel, copy, fence or MPI call.
    pub outside: f64,
    /// The part of `outside` that has a name.
    pub gaps: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankTime {
    pub rank: u32,
    /// The interval that the rank's profile covered, from its start.
    pub span_ns: Range<u64>,
    /// The time in the rank's loop, or in its whole run if it has no loop.
    pub host: HostTime,
    pub loop_unix_ns: Option<Range<u64>>,
    /// This is 0 without a loop, and in the files of earlier releases.
    #[serde(default)]
    pub steps: u64,
}
