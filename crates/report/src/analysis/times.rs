//! Turns the profile's sums over the ranks into means per rank and shares, and says which times it has.

use super::Analysis;
use crate::units::{self, marked, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Combine, Metric, Node, NodeIndex};

#[derive(Clone, Copy, Default)]
pub(crate) struct Amount {
    pub calls: f64,
    /// This is the time on the device if that is known, and else on the host.
    pub time: f64,
    pub host: f64,
    pub bytes: f64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.time += other.time;
        self.host += other.host;
        self.bytes += other.bytes;
    }
}

impl Analysis<'_> {
    /// Formats a time on the device, and marks it if it is an estimate.
    pub(crate) fn device_time(&self, ns: f64) -> String {
        marked(self.profile.is_sampled(), time(ns))
    }

    /// Returns a metric as tables show it: per rank if it is a sum over the ranks, and else as it is.
    pub(crate) fn per_rank(&self, metric: &Metric, value: u64) -> f64 {
        if metric.over_ranks == Combine::Sum { self.mean(value) } else { value as f64 }
    }

    /// Turns a sum over the ranks into a mean per rank.
    pub(crate) fn mean(&self, sum: u64) -> f64 {
        self.profile.mean_ns(sum)
    }

    /// Turns a mean time into a fraction of the time that this analysis covers.
    pub(crate) fn share(&self, ns: f64) -> f64 {
        units::ratio(ns, self.host.wall)
    }

    pub(crate) fn has_ranks(&self) -> bool {
        self.profile.processes() > 1
    }

    /// A checker can run alone, and a count of traffic has no times.
    pub(crate) fn has_times(&self) -> bool {
        (self.profile.wall.calls > 0 || !self.profile.nodes.is_empty()) && self.profile.traffic.is_none()
    }

    pub(crate) fn has_device_times(&self) -> bool {
        self.profile.device.is_some() || self.tree.subtree(None).device_ns > 0
    }

    /// Whether a node belongs in a picture of nested times. The timer's regions overlap its kernels.
    pub(crate) fn is_stacked(&self, node: &Node) -> bool {
        !(self.profile.source.is_flat() && node.kind == FrameType::Region)
    }

    /// Returns a node's host time outside all its children, summed over the ranks. `None` is the whole run.
    pub(crate) fn self_ns(&self, node: Option<NodeIndex>) -> u64 {
        let total_ns = node.map_or(self.profile.wall.total_ns, |node| self.tree.node(node).host.total_ns);
        let children = self.tree.subtree(node).children.iter().map(|&child| self.tree.node(child));
        children
            .filter(|child| self.is_stacked(child))
            .map(|child| child.host.total_ns)
            .fold(total_ns, u64::saturating_sub)
    }

    pub(crate) fn amount(&self, node: &Node) -> Amount {
        Amount {
            calls: self.mean(node.calls()),
            time: self.mean(node.work_ns()),
            host: self.mean(node.host.total_ns),
            bytes: self.mean(node.bytes()),
        }
    }
}
