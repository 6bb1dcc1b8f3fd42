//! What sampled GPU timing says about its own times. Both figures are metrics.

use crate::units::ratio;
use crate::{Group, Layout, Metric, Node, Profile, Timing, Unit};
use kokkoscope_common::FrameType;
use std::sync::LazyLock;

/// The metric is hidden, since tables show it beside the time that it belongs to.
pub static UNCERTAINTY: LazyLock<Metric> = LazyLock::new(|| Metric {
    group: Some(Group { title: "".into(), layout: Layout::Hidden, position: 0 }),
    ..Metric::sum("gpu_uncertainty_ns", "uncertainty", Unit::Nanoseconds)
});
/// The calls of kernels and copies that no window of their process saw, in any region.
pub const UNTIMED_CALLS: Metric = Metric::sum("gpu_untimed_calls", "untimed calls", Unit::Count);

impl Node {
    /// Whether the frame ran on a GPU, for a time that is not known.
    pub fn is_untimed(&self) -> bool {
        self.device.is_none()
            && self.kind != FrameType::Region
            && UNTIMED_CALLS.of(&self.metrics) >= self.calls().max(1)
    }

    /// Whether any call is untimed, be it only on some ranks or in a frame inside this one.
    pub fn has_untimed_calls(&self) -> bool {
        UNTIMED_CALLS.of(&self.metrics) > 0
    }

    /// The uncertainty of the device time. It includes what the calls may have taken on ranks that never timed
    /// them.
    pub fn uncertainty_ns(&self) -> u64 {
        let untimed = UNTIMED_CALLS.of(&self.metrics);
        let missing = ratio(untimed as f64, self.calls().saturating_sub(untimed) as f64);
        let timed_ns = self.device.map_or(0, |it| it.total_ns);
        UNCERTAINTY.of(&self.metrics).saturating_add((timed_ns as f64 * missing) as u64)
    }
}

impl Profile {
    /// Whether the profile's GPU times are estimates.
    pub fn is_sampled(&self) -> bool {
        self.timing.contains(&Timing::Sampled)
    }

    /// Whether the time of a kernel or copy lacks some of its calls, or may be that of their launches.
    pub fn lacks_times_of(&self, node: &Node) -> bool {
        node.kind != FrameType::Region && (node.has_untimed_calls() || self.timing.contains(&Timing::Stopped))
    }
}
