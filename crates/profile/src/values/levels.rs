//! An amount of memory over time.

use std::ops::Range;

/// Steps of (time, the most bytes from then until the next step).
pub type Levels = Vec<(u64, u64)>;

pub fn level_at(levels: &[(u64, u64)], time: u64) -> u64 {
    levels[..levels.partition_point(|step| step.0 <= time)].last().map_or(0, |step| step.1)
}

pub(crate) fn levels_within(levels: &[(u64, u64)], window: &Range<u64>) -> Levels {
    let inside = levels.iter().filter(|step| step.0 > window.start && step.0 < window.end);
    let first = Some((window.start, level_at(levels, window.start))).filter(|_| !levels.is_empty());
    first.into_iter().chain(inside.copied()).collect()
}

pub(crate) fn add_levels(ours: &mut Levels, theirs: &Levels) {
    let mut times: Vec<_> = ours.iter().chain(theirs).map(|step| step.0).collect();
    times.sort_unstable();
    *ours =
        times.into_iter().map(|at| (at, level_at(ours, at).saturating_add(level_at(theirs, at)))).collect();
    ours.dedup_by_key(|step| step.1);
}
