//! The queue of each execution space instance, and how much of it the host has waited for.
//!
//! Kokkos has no way to make one instance wait for another but through the host. So work is ordered before all that
//! follows on other instances just if the host has waited for it, and one number for each queue does for a vector clock.

use super::Step;
use crate::call_site::CallSite;
use crate::events::{Instance, Wait};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// A GPU's queue is no longer either: a launch waits until there is room.
pub const MOST_KERNELS: usize = 4096;
pub const LAST_FIRST_STEP: Step = Step::MAX / 2;

pub struct Queue {
    /// Its position in what `partition_space` has returned, and that call.
    pub made: Option<(usize, Arc<CallSite>)>,
    pub next: Step,
    /// The steps before this one have ended.
    pub completed: Step,
    /// On some backends, so have those before this one.
    pub completed_implicitly: (Step, Wait),
    /// The step that was next here at the latest fence of another instance, the name of that one, and the fence.
    pub other_fence: Option<(Step, String, Arc<CallSite>)>,
    /// The first step and the launch of each that has not ended.
    pub kernels: VecDeque<(Step, Arc<CallSite>)>,
}

impl Default for Queue {
    fn default() -> Self {
        let (made, other_fence, kernels) = Default::default();
        Self { made, next: 1, completed: 1, completed_implicitly: (1, Wait::Fence), other_fence, kernels }
    }
}

impl Queue {
    pub fn name(&self) -> String {
        self.made
            .as_ref()
            .map_or("the default instance".into(), |(position, _)| format!("instance [{position}]"))
    }

    pub fn is_busy(&self) -> bool {
        self.completed < self.next
    }

    pub fn launch_at(&self, step: Step) -> Option<&Arc<CallSite>> {
        let after = self.kernels.partition_point(|(first, _)| *first <= step);
        Some(&self.kernels.get(after.checked_sub(1)?)?.1)
    }
}

#[derive(Default)]
pub struct Queues(pub BTreeMap<Instance, Queue>);

impl Queues {
    /// The first step of this instance that may still be running, if there is one.
    pub fn first_pending(&self, instance: Instance) -> Option<Step> {
        self.0.get(&instance).filter(|it| it.is_busy()).map(|it| it.completed)
    }

    pub fn is_pending(&self, instance: Instance, step: Step) -> bool {
        self.first_pending(instance).is_some_and(|first| first <= step)
    }
}
