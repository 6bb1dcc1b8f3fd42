//! What sampled GPU timing says about its own times. Both figures are metrics.

use crate::{Group, Layout, Metric, Node, Profile, Timing, Unit};
use kokkoscope_common::FrameType;
use std::sync::LazyLock;

/// Tables show it beside the time that it belongs to.
pub static UNCERTAINTY: LazyLock<Metric> = LazyLock::new(|| Metric {
    group: Some(Group { title: "".into(), layout: Layout::Hidden, position: 0 }),
    ..Metric::sum("gpu_uncertainty_ns", "uncertainty", Unit::Nanoseconds)
});
/// The calls of kernels and copies that no window saw.
pub const UNTIMED_CALLS: Metric = Metric::sum("gpu_untimed_calls", "untimed calls", Unit::Count);

impl Node {
    /// It ran on a GPU, for a time that is not known.
    pub fn is_untimed(&self) -> bool {
        self.device.is_none()
            && self.kind != FrameType::Region
            && UNTIMED_CALLS.of(&self.metrics) >= self.calls().max(1)
    }

    pub fn uncertainty_ns(&self) -> u64 {
        UNCERTAINTY.of(&self.metrics)
    }
}

impl Profile {
    /// Its GPU times are estimates.
    pub fn is_sampled(&self) -> bool {
        self.timing.contains(&Timing::Sampled)
    }
}
