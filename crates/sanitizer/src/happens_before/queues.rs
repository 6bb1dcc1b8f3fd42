//! The queue of each execution space instance, and how much of it the host has waited for.
//!
//! In Kokkos, one instance can wait for another only through the host. So work is ordered before later work on other
//! instances exactly if the host has waited for it, and one number for each queue takes the place of a vector clock.

use super::Step;
use crate::call_site::CallSite;
use crate::events::{Instance, Wait};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// Beyond this many queued kernels, the oldest counts as complete. On a GPU, too, a launch waits for room in the queue.
pub const MOST_KERNELS: usize = 4096;
/// No work begins after this step, so that a launch has half of all numbers for its own.
pub const LAST_FIRST_STEP: Step = Step::MAX / 2;

pub struct Queue {
    /// The instance's position in the result of `partition_space`, and that call. The default instance has none.
    pub made: Option<(usize, Arc<CallSite>)>,
    pub next: Step,
    /// The steps before this one have ended.
    pub completed: Step,
    /// The steps before this one have ended on the backends that make this wait, which Kokkos does not promise.
    pub completed_implicitly: (Step, Wait),
    /// The latest fence of another instance, which the program may have meant for this one: the step that was next
    /// here, the name of that instance, and the call.
    pub other_fence: Option<(Step, String, Arc<CallSite>)>,
    /// The first step and the launch of each kernel that has not ended.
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
    /// Returns the first step of this instance that may still be running.
    pub fn first_pending(&self, instance: Instance) -> Option<Step> {
        self.0.get(&instance).filter(|it| it.is_busy()).map(|it| it.completed)
    }

    pub fn is_pending(&self, instance: Instance, step: Step) -> bool {
        self.first_pending(instance).is_some_and(|first| first <= step)
    }
}
