//! How the time of a frame divides among the stacks that call it.

use crate::values::join::sum_rows;
use crate::{History, Part, StackId};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One stack's part of a frame's host time, estimated from samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub stack: StackId,
    pub total_ns: u64,
    pub samples: u64,
    pub history: History,
}

impl Caller {
    /// Leaves one caller for each stack, in that order.
    pub(crate) fn add_all(ours: &mut Vec<Self>, theirs: &[Self]) {
        if theirs.is_empty() {
            return;
        }
        let add = |sum: &mut Self, more: &Self| {
            sum.total_ns = sum.total_ns.saturating_add(more.total_ns);
            sum.samples = sum.samples.saturating_add(more.samples);
            sum.history.add(&more.history);
        };
        ours.extend_from_slice(theirs);
        *ours = sum_rows(std::mem::take(ours), |a, b| a.stack.cmp(&b.stack), add);
    }

    pub(crate) fn within(&self, window: &Range<u64>) -> Option<Self> {
        let part = Part::of(&self.history, window);
        let (total_ns, samples) = (part.time(self.total_ns), part.calls(self.samples));
        (total_ns > 0).then_some(Self { stack: self.stack, total_ns, samples, history: part.history })
    }
}
