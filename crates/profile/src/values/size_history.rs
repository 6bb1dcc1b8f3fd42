//! An amount of memory over time.

use std::ops::Range;

/// Steps of (time, the most bytes from then until the next step).
pub type SizeHistory = Vec<(u64, u64)>;

pub fn size_at(sizes: &[(u64, u64)], time: u64) -> u64 {
    sizes[..sizes.partition_point(|step| step.0 <= time)].last().map_or(0, |step| step.1)
}

pub(crate) fn sizes_within(sizes: &[(u64, u64)], window: &Range<u64>) -> SizeHistory {
    let inside = sizes.iter().filter(|step| step.0 > window.start && step.0 < window.end);
    let first = Some((window.start, size_at(sizes, window.start))).filter(|_| !sizes.is_empty());
    first.into_iter().chain(inside.copied()).collect()
}

pub(crate) fn add_sizes(ours: &mut SizeHistory, theirs: &SizeHistory) {
    let mut times: Vec<_> = ours.iter().chain(theirs).map(|step| step.0).collect();
    times.sort_unstable();
    *ours = times.into_iter().map(|at| (at, size_at(ours, at).saturating_add(size_at(theirs, at)))).collect();
    ours.dedup_by_key(|step| step.1);
}
