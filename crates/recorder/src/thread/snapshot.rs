//! Copies what a thread has recorded so far, for a profile. The thread's open frames stay open.

use super::gaps::{Edge, Gap};
use super::tree::Node;
use super::{Thread, context};
use crate::sampler::ThreadSampler;
use kokkoscope_callsite::Stacks;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{LabelTable, Stack};
use kokkoscope_profile::{Activity, StackId, TimedFrame};

/// A thread's results, with its open frames timed up to now.
pub struct ThreadSnapshot {
    pub index: u32,
    pub nodes: Vec<Node>,
    pub labels: LabelTable<u32>,
    pub kernel_ticks: u64,
    pub gaps: Vec<Gap>,
    pub stacks: Stacks,
    pub sampler: Option<Box<ThreadSampler>>,
}

impl Thread {
    /// What the thread is doing now, with times in ticks. `None` for a thread that does not use Kokkos.
    pub fn activity(&self, stack: &Stack<Self>) -> Option<Activity> {
        let now = ticks();
        let timed_frame = |node: u32, since: u64, called_at: Option<StackId>| {
            let Node { key, stack: first_called_at, .. } = &self.tree.nodes[node as usize];
            let (name, ns) = (stack.labels.label(key.label).name(), now.saturating_sub(since));
            Some(TimedFrame { kind: key.kind.frame_type()?, name, ns, stack: called_at.or(*first_called_at) })
        };
        let (edge, since, last_seen) = self.gaps.running();
        let open = Vec::from_iter(stack.open().iter().map(|frame| frame.note).chain(self.open_mpi));
        // A node has the stack of its first call. The gap before it may have that of a more recent one.
        let latest_start = self.gaps.latest_end();
        let frames = open.iter().filter_map(|it| {
            timed_frame(it.node, it.start, last_seen.filter(|_| latest_start == Edge::start(it.node)))
        });
        let is_after_frame = self.open_work == 0 && !edge.is_start();
        let after = timed_frame(edge.node(), since, last_seen).filter(|_| is_after_frame);
        self.uses_kokkos().then(|| Activity { frames: frames.collect(), after })
    }

    pub fn snapshot(&self, stack: &Stack<Self>) -> ThreadSnapshot {
        let (mut nodes, now) = (self.tree.nodes.clone(), ticks());
        for call in stack.open().iter().map(|frame| frame.note).chain(self.open_mpi) {
            let Node { stats, open_bytes, .. } = &mut nodes[call.node as usize];
            stats.add_call(call.start, now, 1);
            stats.add_bytes(*open_bytes);
        }
        let gaps = self.gaps.snapshot(self.is_in_gap().then(|| (Edge::end(context(stack.open())), now)));
        let stacks = self.unwinder.as_ref().map(|it| it.stacks.clone()).unwrap_or_default();
        let running = if self.open_kernels > 0 { now.saturating_sub(self.kernels_open_since) } else { 0 };
        let (labels, kernel_ticks) = (stack.labels.clone(), self.kernel_ticks + running);
        ThreadSnapshot {
            index: self.index,
            nodes,
            labels,
            kernel_ticks,
            gaps,
            stacks,
            sampler: self.sampler.clone(),
        }
    }
}
