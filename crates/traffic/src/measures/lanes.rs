//! How many lanes of a warp have work at an instruction.

use crate::request::Request;
use kokkoscope_profile::traffic::{NestedLoop, Sharers};

/// The requests of one access site, and their working lanes.
#[derive(Default)]
pub struct Lanes {
    pub requests: f64,
    pub working: f64,
    pub nest: Option<NestedLoop>,
}

impl Lanes {
    pub fn note_nest(&mut self, nest: Option<NestedLoop>) {
        self.nest = self.nest.max(nest);
    }

    /// Outside a vector loop, all the lanes of a team's thread do the work of one.
    pub fn count(&mut self, request: &Request<'_>, lanes_of_thread: usize) {
        let is_shared_out = self.nest.is_some_and(|it| matches!(it.over, Sharers::Lanes | Sharers::Both));
        let alike = if is_shared_out { 1 } else { lanes_of_thread };
        self.requests += request.weight;
        self.working +=
            request.weight * request.lanes.chunk_by(|a, b| a.0 / alike == b.0 / alike).count() as f64;
    }
}
