//! The sampled time and the counted calls of each stack that leads to a frame.

use kokkoscope_common::FrameType;
use kokkoscope_profile::{Node, Profile, StackId};
use std::collections::BTreeMap;

/// Shares of the time need this many samples, or one for every second call.
const LEAST_SAMPLES: u64 = 20;
const LEAST_LONG_CALLS: u64 = 5;

/// What is known of the stacks of a node or row, as sums over the ranks.
#[derive(Clone, Default)]
pub(crate) struct StackCounts {
    /// Each stack has its sampled time, and its calls as the gaps before them count those.
    pub by_stack: BTreeMap<StackId, (u64, u64)>,
    samples: u64,
    /// The stack of the first call. It is only a fallback, since that call is often in the set-up.
    pub first: Option<StackId>,
}

impl StackCounts {
    pub fn of_nodes(profile: &Profile) -> Vec<Self> {
        let of_node = |node: &Node| Self {
            by_stack: node.callers.iter().map(|it| (it.stack, (it.total_ns, 0))).collect(),
            samples: node.callers.iter().fold(0, |sum, it| sum.saturating_add(it.samples)),
            first: node.stack,
        };
        let mut all: Vec<_> = profile.nodes.iter().map(of_node).collect();
        for gap in &profile.gaps {
            if let Some((node, stack)) = gap.before.zip(gap.before_stack) {
                let (_, calls) = all[node as usize].by_stack.entry(stack).or_default();
                // A gap between two calls of one frame keeps the stacks of one pair of lines. If those differ,
                // other pairs may hide in its count. A fence follows itself because one `Kokkos::fence` is a
                // fence for each backend.
                let is_of_any_line = gap.after_stack != gap.before_stack
                    || profile.nodes[node as usize].kind == FrameType::Fence;
                if gap.after != gap.before || !is_of_any_line {
                    *calls = calls.saturating_add(gap.host.calls);
                }
            }
        }
        // What runs inside a kernel or copy has no gaps or samples of its own, and is called where that is.
        for (index, node) in profile.nodes.iter().enumerate() {
            if let Some(parent) =
                node.parent.filter(|&at| profile.nodes[at as usize].kind != FrameType::Region)
            {
                all[index] = Self { first: node.stack, ..all[parent as usize].clone() };
            }
        }
        all
    }

    pub fn add(&mut self, other: &Self) {
        for (&stack, &(ns, calls)) in &other.by_stack {
            let sum = self.by_stack.entry(stack).or_default();
            *sum = (sum.0.saturating_add(ns), sum.1.saturating_add(calls));
        }
        (self.samples, self.first) = (self.samples.saturating_add(other.samples), self.first.or(other.first));
    }

    /// Whether the samples can divide the node's time among its stacks. The host's time says nothing of the
    /// GPU's, unless it is that of a copy with little else to wait for.
    pub fn has_time_shares(&self, node: &Node) -> bool {
        let is_like_host = |ns: u64| {
            node.kind == FrameType::Copy && (ns / 2..ns.saturating_mul(2)).contains(&node.host.total_ns)
        };
        // Where a few long calls are most of the time, it is enough to have sampled a third of them.
        let is_of_long_calls =
            self.samples >= LEAST_LONG_CALLS && node.host.total_ns / self.samples / 3 <= node.host.max_ns;
        (is_of_long_calls || self.samples >= LEAST_SAMPLES.min(node.host.calls.div_ceil(2)).max(1))
            && node.device.is_none_or(|device| is_like_host(device.total_ns))
    }

    pub fn heaviest(&self, node: &Node) -> Option<StackId> {
        let by_time = self.has_time_shares(node) || node.device.is_none() && self.samples >= LEAST_LONG_CALLS;
        let heaviest = self
            .by_stack
            .iter()
            .max_by_key(|(_, (ns, calls))| if by_time { (ns, calls) } else { (calls, ns) });
        heaviest.map(|(&stack, _)| stack).or(self.first)
    }
}
