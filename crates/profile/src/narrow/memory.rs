//! The memory spaces in a part of a run.

use crate::values::size_history::sizes_within;
use crate::{Node, Peak, Profile, SizeHistory, SpaceMemory};
use std::ops::Range;

/// When the size is first at its highest, and that size.
fn highest(sizes: &[(u64, u64)]) -> (u64, u64) {
    sizes.iter().rev().max_by_key(|step| step.1).copied().unwrap_or_default()
}

impl SpaceMemory {
    pub(crate) fn within(&self, window: &Range<u64>) -> Self {
        let history = sizes_within(&self.history, window);
        let is_of_whole = window.contains(&self.peak_at_ns);
        let (at_ns, bytes) = if is_of_whole { (self.peak_at_ns, self.peak.bytes) } else { highest(&history) };
        self.with_peak(Peak { bytes, ..self.peak }, at_ns, history)
    }

    /// What was alive is known only for the peak of the whole run.
    fn with_peak(&self, peak: Peak, peak_at_ns: u64, history: SizeHistory) -> Self {
        let is_same = (peak, peak_at_ns) == (self.peak, self.peak_at_ns);
        let alive = if is_same { self.alive.clone() } else { Vec::new() };
        Self { name: self.name.clone(), peak, peak_at_ns, alive, history }
    }
}

impl Profile {
    /// The spaces while the regions of this name are open. `calls` is the node with all calls of those regions.
    pub(crate) fn spaces_inside(&self, region: &str, calls: Option<&Node>) -> Vec<SpaceMemory> {
        let Some(calls) = calls else { return Vec::new() };
        let inside = |space: &SpaceMemory| {
            let (peak, at_ns) = self.peak_inside(space, region, calls)?;
            let all = calls.history.sum();
            let mut history = sizes_within(&space.history, &(all.from..all.to));
            if calls.history.is_empty() {
                history.clear();
            }
            for step in &mut history {
                step.1 = step.1.min(peak.bytes);
            }
            Some(space.with_peak(peak, at_ns, history))
        };
        self.spaces.iter().filter_map(inside).collect()
    }

    /// Returns the peak and its time, or `None` if the profile cannot tell.
    fn peak_inside(&self, space: &SpaceMemory, region: &str, calls: &Node) -> Option<(Peak, u64)> {
        if !self.region_peaks.is_empty() {
            let own = self.region_peaks.iter().find(|it| it.region == region && it.space == space.name);
            return own.map(|it| (it.peak, it.at_ns));
        }
        // Without a record, the sizes during the region's calls give an upper bound.
        let during = calls.history.0.iter().map(|slice| space.within(&(slice.from..slice.to)));
        during.rev().max_by_key(|it| it.peak.bytes).map(|it| (it.peak, it.peak_at_ns))
    }
}
