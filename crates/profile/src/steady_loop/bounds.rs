//! Where a loop starts and ends.
//!
//! The marker's own calls are too narrow a span, since it runs somewhere in the middle of each step. The start
//! moves back to the first frame or allocation of the first step, and the end moves on past the last step's
//! other frames. Neither may take in the set-up or the wind-down, which often run the same kernels once more.

use super::levels::Level;
use super::series::{PAUSE, Series, last_start};
use crate::{History, Profile, Slice, SteadyLoop};
use kokkoscope_common::FrameType;

/// Returns the loop whose steps are the calls of `level`. `active` has the series of all its levels.
pub fn steady_loop(profile: &Profile, level: &Level<'_>, active: &[&Series<'_>]) -> SteadyLoop {
    let Level { members, marker } = level;
    let (first, last) = (marker.first_start(), last_start(marker.last()));
    let period = last.saturating_sub(first) / marker.calls.saturating_sub(1).max(1);
    let length = period.saturating_mul(marker.calls);
    let start_in_loop = |it: &&Series<'_>| match it.calls.checked_sub(marker.calls) {
        // A member's first call in the loop is its very first, or its second if the set-up made one. A frame of
        // the set-up can have a similar count by chance, and gives no start.
        Some(extra) if it.calls_within(0..first) > extra.saturating_add(1) => None,
        Some(extra) if extra == 0 || extra == it.second_calls => Some(it.first_start()),
        Some(1) => Some(it.history.0.get(1)?.from),
        Some(_) => None,
        None => Some(it.first_start()).filter(|&start| first.saturating_sub(start) < period),
    };
    let from_ns = members.iter().filter_map(start_in_loop).fold(first, u64::min).max(profile.span().start);

    // The last step can have more sweeps than most.
    let sweeps_end = end_of_other_levels(active, level, marker.last().to, period);
    let is_in_last_step = |slice: &&Slice| last_start(slice) < sweeps_end.saturating_add(period);
    let is_steady = |it: &&&Series<'_>| it.calls <= marker.calls.saturating_add(2);
    let ends = members.iter().filter(is_steady).map(|it| it.last()).filter(is_in_last_step).map(|it| it.to);
    let extra_end = end_of_extra_step(profile, level, period);
    let last_end =
        end_of_other_levels(active, level, ends.chain(extra_end).fold(marker.last().to, u64::max), period);

    // An inner loop may come first in each step. Calls before the first step's usual length are the set-up's.
    let inner = active.iter().filter(|it| it.calls / 2 >= marker.calls && it.weight > 0.0);
    let inner_start = inner.map(|it| it.first_start()).fold(from_ns, u64::min);
    let from_ns = from_ns.min(inner_start.max(last_end.saturating_sub(length)));
    // A step that starts with an allocation has one for each step, and the first is just before the first frame.
    let of_each_step = profile.allocations.iter().filter(|site| site.history.sum().calls == marker.calls);
    let first_allocations = of_each_step.filter_map(|site| Some(site.history.0.first()?.from));
    let from_ns = first_allocations.filter(|&at| from_ns.saturating_sub(at) < period).fold(from_ns, u64::min);
    let to_ns = end(profile, last_end, from_ns.saturating_add(length), period);

    // The curve of the steps over time comes from the member with the finest history.
    let near = members.iter().rev().filter(|it| it.calls.abs_diff(marker.calls) <= 2);
    let finest = near.max_by_key(|it| it.history.0.len()).unwrap_or(marker);
    let History(slices) = finest.history.within(&(from_ns..to_ns));
    SteadyLoop {
        from_ns,
        to_ns,
        steps: marker.calls.saturating_add(extra_end.is_some().into()),
        marker: marker.name.into(),
        curve: slices.iter().map(|slice| (slice.from, slice.calls)).collect(),
        levels: Vec::new(),
    }
}

/// Returns the end of a last step that lacks the marker, as one with output may. Some member then has one more
/// call.
fn end_of_extra_step(profile: &Profile, Level { members, marker }: &Level<'_>, period: u64) -> Option<u64> {
    let (first, last) = (marker.first_start(), last_start(marker.last()));
    let gaps = profile.gaps.iter().flat_map(|gap| &gap.history.0);
    let pauses = gaps.filter(|gap| gap.from >= last && gap.max > period).map(|gap| gap.from);
    let horizon = pauses.fold(last.saturating_add(period.saturating_mul(PAUSE as u64)), u64::min);
    let end_of_extra_call = |it: &&Series<'_>| {
        let due = last.saturating_add(it.first_start().checked_sub(first)?).saturating_add(period / 2);
        (it.calls - 1 == marker.calls && (due..horizon).contains(&last_start(it.last())))
            .then_some(it.last().to)
    };
    members.iter().filter_map(end_of_extra_call).max()
}

/// Moves `end` past the last step's sweeps and output, as far as they follow without a pause.
fn end_of_other_levels(
    active: &[&Series<'_>],
    Level { marker, .. }: &Level<'_>,
    mut end: u64,
    period: u64,
) -> u64 {
    let mut others: Vec<_> =
        active.iter().filter(|it| it.weight > 0.0 && !it.has_same_rate(marker)).collect();
    others.sort_by_key(|it| last_start(it.last()));
    for series in others {
        let reach = period.max(series.period() as u64).saturating_mul(2);
        let latest =
            end.saturating_add(period.saturating_mul(2)).min(last_start(marker.last()).saturating_add(reach));
        if last_start(series.last()) <= latest {
            end = end.max(series.last().to);
        }
    }
    end
}

/// Extends the last step past its last known frame, up to the `expected` end or the first call of a new frame.
fn end(profile: &Profile, last_end: u64, expected: u64, period: u64) -> u64 {
    let first_calls = profile.nodes.iter().filter_map(|node| Some(node.history.0.first()?.from));
    let end = first_calls.filter(|&first| first >= last_end).fold(expected, u64::min).max(last_end);
    // The host can be many steps ahead of a GPU, so the loop lasts until a fence or copy has waited for them.
    let waits = profile.nodes.iter().filter(|node| matches!(node.kind, FrameType::Fence | FrameType::Copy));
    let slices = waits.filter(|_| profile.device.is_some()).flat_map(|node| &node.history.0);
    let starts_soon =
        |slice: &&Slice| slice.to.saturating_sub(slice.max) <= end.saturating_add(period.max(100_000));
    slices.filter(starts_soon).fold(end, |end, slice| end.max(slice.to)).min(profile.span().end)
}
