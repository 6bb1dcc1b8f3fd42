//! Finds the main loop of a run from when its frames repeat. docs/reports.md gives the method.

use crate::host_time::enclosed;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{History, Profile, Slice};
use serde::Serialize;

pub(crate) const LEAST_STEPS: u64 = 5;
const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// A wait of this many usual distances between calls is a pause, and no step.
const PAUSE: f64 = 10.0;
/// Enough to find the loop of any real program, and few enough to compare each with each.
const MOST_VOTERS: usize = 512;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SteadyLoop {
    pub from_ns: u64,
    pub to_ns: u64,
    pub steps: u64,
    /// A frame that runs once in each step.
    pub marker: String,
    /// The start of a run of steps, and how many they are.
    #[serde(skip)]
    pub curve: Vec<(u64, u64)>,
}

/// The calls of all outermost frames of one name.
#[derive(Default)]
struct Beat<'a> {
    name: &'a str,
    slices: Vec<Slice>,
    calls: u64,
    /// Its say in what a step is.
    weight: f64,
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
        let (is_early, is_late) = (|before| before <= few, |before| self.calls.saturating_sub(before) <= few);
        let middle = waits.iter().filter(|it| !is_early(it.0) && !is_late(it.0));
        let limit = middle.fold(PAUSE * self.distances().1, |limit, it| limit.max(3.0 * it.1));
        let start = waits.iter().rposition(|it| it.1 > limit && is_early(it.0)).map_or(0, |at| at + 1);
        let end =
            waits.iter().position(|it| it.1 > limit && is_late(it.0)).map_or(self.slices.len(), |at| at + 1);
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

/// The frames that repeat and are inside none that does.
fn beats(profile: &Profile) -> Vec<Beat<'_>> {
    let counts = |kind: FrameType| kind.is_kernel() || matches!(kind, FrameType::Region | FrameType::Copy);
    let mut calls: HashMap<&str, u64> = HashMap::new();
    for node in profile.nodes.iter().filter(|node| counts(node.kind)) {
        let sum = calls.entry(&node.name).or_default();
        *sum = sum.saturating_add(node.history.sum().calls);
    }
    let mut repeats_at_once = vec![0_u64; profile.nodes.len()];
    for gap in profile.gaps.iter().filter(|gap| gap.after == gap.before) {
        gap.after.inspect(|&node| repeats_at_once[node as usize] = gap.host.calls);
    }
    let (mut beats, mut is_covered) = (HashMap::<&str, Beat<'_>>::new(), enclosed(profile));
    for (index, node) in profile.nodes.iter().enumerate() {
        is_covered[index] |= node.parent.is_some_and(|parent| is_covered[parent as usize]);
        if !is_covered[index] && counts(node.kind) && calls[node.name.as_str()] >= LEAST_STEPS {
            is_covered[index] = true;
            let beat =
                beats.entry(&node.name).or_insert_with(|| Beat { name: &node.name, ..Beat::default() });
            beat.slices.extend(&node.history.0);
            // What mostly follows itself is an inner loop, if there is an outer one.
            let say = if repeats_at_once[index] > node.host.calls / 2 { 0.001 } else { 1.0 };
            beat.weight += say * node.work_ns().max(node.host.total_ns).max(1) as f64;
        }
    }
    let mut beats: Vec<_> = beats.into_values().filter(|beat| !beat.slices.is_empty()).collect();
    beats.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(a.name.cmp(b.name)));
    beats.truncate(MOST_VOTERS);
    for beat in &mut beats {
        beat.slices.sort_unstable();
        let mut history = History(std::mem::take(&mut beat.slices));
        history.thin(History::MOST);
        (beat.calls, beat.slices) = (history.sum().calls, history.0);
        beat.trim();
    }
    beats.retain(|beat| beat.calls >= LEAST_STEPS);
    let longest = beats.iter().map(Beat::cover).fold(0.0, f64::max);
    beats.retain(|beat| beat.cover() >= longest / 4.0);
    beats
}

impl SteadyLoop {
    pub fn find(profile: &Profile) -> Option<Self> {
        let beats = beats(profile);
        let like = |leader| beats.iter().filter(move |beat| beat.keeps_pace_with(leader));
        let votes = beats.iter().map(|leader| (like(leader).map(|beat| beat.weight).sum::<f64>(), leader));
        let members: Vec<_> = like(votes.rev().max_by(|a, b| a.0.total_cmp(&b.0))?.1).collect();
        // The commonest count. Of two that are near, the larger has a call of the set-up.
        let with = |calls: u64| members.iter().filter(|beat| beat.calls == calls).count();
        let marker = members.iter().copied().reduce(|best, beat| {
            let is_without_set_up = (1..=2).contains(&best.calls.saturating_sub(beat.calls));
            if (with(beat.calls), is_without_set_up) > (with(best.calls), false) { beat } else { best }
        })?;
        let (steps, first, last) = (marker.calls, marker.first_start(), last_start(marker.last()));
        let period = last.saturating_sub(first) / (steps - 1);
        // A step starts with the frame that leads the marker by most, in the first step or the last.
        let lead = |beat: &&Beat<'_>| match beat.calls.checked_sub(steps) {
            Some(0) => first.saturating_sub(beat.first_start()),
            Some(_) => {
                Some(last.saturating_sub(last_start(beat.last()))).filter(|&it| it < period).unwrap_or(0)
            }
            None => 0,
        };
        let lead = members.iter().map(lead).max().unwrap_or(0);
        let is_in_last_step = |slice: &&Slice| last_start(slice) < last.saturating_add(period);
        let ends = members.iter().map(|beat| beat.last()).filter(is_in_last_step).map(|slice| slice.to);
        let last_end = ends.max().unwrap_or(marker.last().to);
        let from_ns = first.saturating_sub(lead).max(profile.span().start);
        let to_ns = end(profile, last_end, last.saturating_sub(lead).saturating_add(period), period);

        let finest = members
            .iter()
            .rev()
            .filter(|it| it.calls.abs_diff(steps) <= 2)
            .max_by_key(|it| it.slices.len())?;
        let curve = History(finest.slices.clone()).within(&(from_ns..to_ns));
        let curve = curve.0.iter().map(|slice| (slice.from, slice.calls)).collect();
        let least_ns = LEAST_SHARE_OF_RUN * profile.span().end.saturating_sub(profile.span().start) as f64;
        let marker = marker.name.into();
        (to_ns.saturating_sub(from_ns) as f64 > least_ns).then_some(Self {
            from_ns,
            to_ns,
            steps,
            marker,
            curve,
        })
    }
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
