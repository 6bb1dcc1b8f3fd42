//! Finds the main loop of a run from when its frames repeat. docs/reports.md gives the method.

use crate::{History, Node, Profile, Slice, StackId, SteadyLoop, enclosed};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_common::frames::OTHER_LABELS;

pub const LEAST_STEPS: u64 = 5;
const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// A wait of this many usual distances between calls is a pause, and no step.
const PAUSE: f64 = 10.0;
/// Enough to find the loop of any real program, and few enough to compare each with each.
const MOST_VOTERS: usize = 512;

/// The calls of all outermost frames of one name.
#[derive(Default)]
struct Beat<'a> {
    name: &'a str,
    slices: Vec<Slice>,
    calls: u64,
    /// Its say in what a step is.
    weight: f64,
    /// A region, or a kernel that is not one of Kokkos's own for filling and copying views.
    computes: bool,
}

fn least_ns(profile: &Profile) -> f64 {
    let span = profile.span().end.saturating_sub(profile.span().start);
    // A notebook may have idled, and a job hung, for any time before its partial profile.
    LEAST_SHARE_OF_RUN * if profile.partial.is_some() { span.min(profile.kernel_ns) } else { span } as f64
}

fn last_start(slice: &Slice) -> u64 {
    slice.to.saturating_sub(slice.rhythm().0 as u64).max(slice.from)
}

impl Beat<'_> {
    fn first_start(&self) -> u64 {
        self.slices[0].from
    }

    fn last(&self) -> &Slice {
        &self.slices[self.slices.len() - 1]
    }

    /// From the last call of each slice to the first of the next.
    fn waits(&self) -> impl Iterator<Item = f64> {
        self.slices.windows(2).map(|pair| pair[1].from.saturating_sub(last_start(&pair[0])) as f64)
    }

    /// The distances between calls, each with how often it occurs, and their median.
    fn distances(&self) -> (Vec<(f64, f64)>, f64) {
        let inside = self.slices.iter().map(|slice| (slice.rhythm().1, slice.calls.saturating_sub(1) as f64));
        let mut all: Vec<_> = inside.chain(self.waits().map(|wait| (wait, 1.0))).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut rest = all.iter().map(|it| it.1).sum::<f64>() / 2.0;
        let median = all.iter().find(|it| {
            rest -= it.1;
            rest < 0.0
        });
        let median = median.map_or(0.0, |it| it.0);
        (all, median)
    }

    /// How long it repeats without a pause.
    fn cover(&self) -> f64 {
        let (distances, median) = self.distances();
        distances.iter().map(|(distance, times)| distance.min(PAUSE * median) * times).sum()
    }

    /// Drops the few calls that a pause, unlike any in the middle, parts from the start or the end.
    fn trim(&mut self) {
        let (few, mut before) = ((self.calls / 10).max(1), 0_u64);
        let calls_before = self.slices.iter().map(|slice| {
            before = before.saturating_add(slice.calls);
            before
        });
        let waits: Vec<_> = calls_before.zip(self.waits()).collect();
        let middle = waits.iter().filter(|it| it.0 > few && self.calls.saturating_sub(it.0) > few);
        let usual = self.distances().1;
        let limit = middle.fold(PAUSE * usual, |limit, it| limit.max(3.0 * it.1));
        // A wait that is shorter than the steps which it would cut off is a hiccup of the machine.
        let parts = |wait: f64, calls: u64| calls <= few && wait > limit.max(calls as f64 * usual);
        let start = waits.iter().rposition(|&(before, wait)| parts(wait, before)).map_or(0, |at| at + 1);
        let end = waits.iter().position(|&(before, wait)| parts(wait, self.calls.saturating_sub(before)));
        let end = end.map_or(self.slices.len(), |at| at + 1);
        self.slices = self.slices[start..end.max(start + 1)].into();
        self.calls = self.slices.iter().fold(0, |sum, slice| sum.saturating_add(slice.calls));
    }

    /// Whether the two could be parts of one step. A kernel may have a variant for steps with output.
    fn keeps_pace_with(&self, other: &Self) -> bool {
        let length = |from: u64, to: u64| to.saturating_sub(from) as f64;
        let (starts, ends) = ([self, other].map(Self::first_start), [self, other].map(|it| it.last().to));
        let together = length(starts[0].max(starts[1]), ends[0].min(ends[1]));
        let (fewer, more) = (self.calls.min(other.calls), self.calls.max(other.calls));
        2.0 * together >= length(starts[1], ends[1]) && more - fewer <= (more / 4).max(2)
    }
}

/// The frames that repeat and are inside none that does. The heaviest is first.
fn beats(profile: &Profile) -> Vec<Beat<'_>> {
    fn key(node: &Node) -> (&str, Option<StackId>) {
        (&node.name, node.mpi_place())
    }
    let mut calls: HashMap<_, u64> = HashMap::new();
    for node in &profile.nodes {
        let sum = calls.entry(key(node)).or_default();
        *sum = sum.saturating_add(node.history.sum().calls);
    }
    let mut repeats_at_once = vec![0_u64; profile.nodes.len()];
    for gap in profile.gaps.iter().filter(|gap| gap.after == gap.before) {
        gap.after.inspect(|&node| repeats_at_once[node as usize] = gap.host.calls);
    }
    let (mut beats, mut is_covered) = (HashMap::new(), enclosed(profile));
    for (index, node) in profile.nodes.iter().enumerate() {
        is_covered[index] |= node.parent.is_some_and(|parent| is_covered[parent as usize]);
        let is_many_regions = node.kind == FrameType::Region && node.name == OTHER_LABELS.1;
        if !is_covered[index] && !is_many_regions && calls[&key(node)] >= LEAST_STEPS {
            is_covered[index] = true;
            let beat = beats.entry(key(node)).or_insert_with(|| Beat { name: &node.name, ..Beat::default() });
            beat.slices.extend(&node.history.0);
            beat.computes |= node.kind == FrameType::Region
                || node.kind.is_kernel() && !node.name.starts_with("Kokkos::View");
            let say = match node.kind {
                // They help to count the steps of a loop, but make none.
                FrameType::Fence | FrameType::Mpi => 0.0,
                // What mostly follows itself is an inner loop, if there is an outer one.
                _ if repeats_at_once[index] > node.host.calls / 2 => 0.001,
                _ => 1.0,
            };
            // Not the time to launch, which follows the count and would favour inner loops.
            beat.weight += say * node.work_ns().max(1) as f64;
        }
    }
    let mut beats: Vec<_> = beats.into_values().filter(|beat| !beat.slices.is_empty()).collect();
    beats.sort_by(|a, b| b.weight.total_cmp(&a.weight).then((a.name, &a.slices).cmp(&(b.name, &b.slices))));
    beats.truncate(MOST_VOTERS);
    for beat in &mut beats {
        beat.slices.sort_unstable();
        let mut history = History(std::mem::take(&mut beat.slices));
        history.thin(History::MOST);
        (beat.calls, beat.slices) = (history.sum().calls, history.0);
        beat.trim();
    }
    beats.retain(|beat| beat.calls >= LEAST_STEPS);
    // A set-up that keeps growing its views can take longer than the loop after it.
    let first_work = beats.iter().find(|beat| beat.computes && beat.cover() > least_ns(profile));
    let work_starts = first_work.map_or(0, Beat::first_start);
    beats.retain(|beat| beat.computes || beat.last().to > work_starts);
    let longest = beats.iter().filter(|beat| beat.weight > 0.0).map(Beat::cover).fold(0.0, f64::max);
    beats.retain(|beat| beat.cover() >= longest / 4.0);
    beats
}

/// The frames that run about once in a step: those that take the most time together. Work that is
/// done every few steps is often heavy, so of two such groups the more frequent needs only half the time.
fn members<'a>(beats: &'a [Beat<'a>]) -> Option<Vec<&'a Beat<'a>>> {
    let like = |leader| beats.iter().filter(move |beat| beat.keeps_pace_with(leader));
    let leaders = beats.iter().filter(|beat| beat.weight > 0.0);
    let votes: Vec<(f64, _)> =
        leaders.map(|leader| (like(leader).map(|beat| beat.weight).sum(), leader)).collect();
    let best_of = |least_calls: u64| {
        votes.iter().rev().filter(|it| it.1.calls >= least_calls).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let heaviest = best_of(0)?;
    let often = heaviest.1.calls.saturating_mul(2);
    // Several such groups are the inner loops of a step.
    let has_rival = |(weight, leader): &(f64, &Beat<'_>)| {
        let differs = |other: &Beat<'_>| {
            other.calls >= often && other.calls.abs_diff(leader.calls) >= other.calls.min(leader.calls) / 2
        };
        votes.iter().any(|it| 3.0 * it.0 >= *weight && differs(it.1))
    };
    let frequent = best_of(often).filter(|it| 2.0 * it.0 >= heaviest.0 && !has_rival(it));
    Some(like(frequent.unwrap_or(heaviest).1).collect())
}

/// The member whose count most others have, be it with one more call in the set-up.
fn marker<'a>(members: &[&'a Beat<'a>]) -> Option<&'a Beat<'a>> {
    let support = |marker: &&Beat<'_>| {
        let agrees = |beat: &&&Beat<'_>| match beat.calls.checked_sub(marker.calls) {
            Some(0) => true,
            Some(1) => beat.first_start() < marker.first_start(),
            _ => false,
        };
        members.iter().filter(agrees).count()
    };
    // The heaviest runs in every step or in most, so light frames of a lower count do not outvote it.
    let least = members.first()?.calls.saturating_sub(2);
    let best = members.iter().copied().rev().filter(|beat| beat.calls >= least).max_by_key(support)?;
    // Calls that one has more, and not from the set-up, are steps that the other leaves out.
    let period = (best.distances().1 as u64).min(u64::MAX / 2);
    let second = |beat: &Beat<'_>| beat.slices.get(1).map_or(0, |slice| slice.from);
    let is_as_good = |beat: &&Beat<'_>| {
        2 * support(beat) >= support(&best) && second(beat).saturating_add(2 * period) >= second(best)
    };
    let more = members.iter().copied().filter(is_as_good).map(|beat| beat.calls).max();
    let steps = more.filter(|&calls| calls > best.calls.saturating_add(2)).unwrap_or(best.calls);
    members.iter().copied().find(|beat| beat.calls == steps)
}

impl SteadyLoop {
    pub(crate) fn find(profile: &Profile) -> Option<Self> {
        let beats = beats(profile);
        let members = members(&beats)?;
        let marker = marker(&members)?;
        let (first, last) = (marker.first_start(), last_start(marker.last()));
        let period = last.saturating_sub(first) / (marker.calls - 1);
        let start_in_loop = |beat: &&Beat<'_>| match beat.calls.checked_sub(marker.calls) {
            Some(0) => Some(beat.first_start()),
            Some(1) => Some(beat.slices.get(1)?.from),
            Some(_) => None,
            None => Some(beat.first_start()).filter(|&start| first.saturating_sub(start) < period),
        };
        let from_ns =
            members.iter().filter_map(start_in_loop).fold(first, u64::min).max(profile.span().start);

        let is_in_last_step = |slice: &&Slice| last_start(slice) < last.saturating_add(period);
        let is_steady = |beat: &&&Beat<'_>| beat.calls <= marker.calls.saturating_add(2);
        let ends =
            members.iter().filter(is_steady).map(|beat| beat.last()).filter(is_in_last_step).map(|it| it.to);
        let odd_end = end_of_odd_step(profile, &members, marker, period);
        let last_end = ends.chain(odd_end).fold(marker.last().to, u64::max);
        let to_ns =
            end(profile, last_end, from_ns.saturating_add(period.saturating_mul(marker.calls)), period);

        let near = members.iter().rev().filter(|beat| beat.calls.abs_diff(marker.calls) <= 2);
        let curve =
            History(near.max_by_key(|beat| beat.slices.len())?.slices.clone()).within(&(from_ns..to_ns));
        let curve = curve.0.iter().map(|slice| (slice.from, slice.calls)).collect();
        let (steps, marker) = (marker.calls.saturating_add(odd_end.is_some().into()), marker.name.into());
        (to_ns.saturating_sub(from_ns) as f64 > least_ns(profile)).then_some(Self {
            from_ns,
            to_ns,
            steps,
            marker,
            curve,
        })
    }
}

/// A last step with output may run other kernels than the marker. Some member then has one more call.
fn end_of_odd_step(profile: &Profile, members: &[&Beat<'_>], marker: &Beat<'_>, period: u64) -> Option<u64> {
    let (first, last) = (marker.first_start(), last_start(marker.last()));
    let gaps = profile.gaps.iter().flat_map(|gap| &gap.history.0);
    let pauses = gaps.filter(|gap| gap.from >= last && gap.max > period).map(|gap| gap.from);
    let horizon = pauses.fold(last.saturating_add(period.saturating_mul(PAUSE as u64)), u64::min);
    let end_of_extra_call = |beat: &&Beat<'_>| {
        let due = last.saturating_add(beat.first_start().checked_sub(first)?).saturating_add(period / 2);
        (beat.calls - 1 == marker.calls && (due..horizon).contains(&last_start(beat.last())))
            .then_some(beat.last().to)
    };
    members.iter().filter_map(end_of_extra_call).max()
}

/// The last step goes on after its last known frame, for as long as a step takes or until something new happens.
fn end(profile: &Profile, last_end: u64, expected: u64, period: u64) -> u64 {
    let first_calls = profile.nodes.iter().filter_map(|node| Some(node.history.0.first()?.from));
    let end = first_calls.filter(|&first| first >= last_end).fold(expected, u64::min).max(last_end);
    // The host can be many steps ahead of a GPU, and then waits for them.
    let waits = profile.nodes.iter().filter(|node| matches!(node.kind, FrameType::Fence | FrameType::Copy));
    let slices = waits.filter(|_| profile.device.is_some()).flat_map(|node| &node.history.0);
    let starts_soon =
        |slice: &&Slice| slice.to.saturating_sub(slice.max) <= end.saturating_add(period.max(100_000));
    slices.filter(starts_soon).fold(end, |end, slice| end.max(slice.to)).min(profile.span().end)
}
