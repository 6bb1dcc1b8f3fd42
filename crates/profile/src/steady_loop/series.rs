//! The calls of all frames of one name, as a series in time.
//!
//! A *distance* is the time from the start of one call to the start of the next, and the *period* of a series
//! is its median distance.

use super::roles::{Role, role_of};
use crate::{History, Node, Profile, Slice, StackId, enclosed};
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::FrameType;
use kokkoscope_common::frames::OTHER_LABELS;
use kokkoscope_common::warnings::DEEPER_FRAMES;
use std::ops::Range;

/// A loop has at least this many steps.
pub const LEAST_STEPS: u64 = 5;
/// A distance of more than this many periods is a pause, and no step.
pub const PAUSE: f64 = 10.0;
/// Only the heaviest series are kept: enough to find the loop of any real program, and few enough to compare
/// each with each.
const MOST_SERIES: usize = 512;

pub struct Series<'a> {
    pub name: &'a str,
    pub kind: FrameType,
    pub role: Option<Role>,
    /// The slices, in the order of time. There is at least one.
    pub history: History,
    pub calls: u64,
    /// The time of the calls, on the GPU if they ran there, and of the gaps that come with them. Fences and MPI
    /// calls weigh nothing.
    pub weight: f64,
    /// Whether most calls come directly after another call of this series, as a solver's do.
    pub follows_itself: bool,
    /// How many calls directly follow a call of this series from another line. Such a pair is in one step.
    pub second_calls: u64,
}

/// When the last call of a slice starts.
pub fn last_start(slice: &Slice) -> u64 {
    slice.to.saturating_sub(slice.length_and_period().0 as u64).max(slice.from)
}

impl Series<'_> {
    /// Whether this is a region or kernel of the program that does more than move data.
    pub fn computes(&self) -> bool {
        let is_own_kernel = self.kind.is_kernel() && !self.name.starts_with("Kokkos::");
        (self.kind == FrameType::Region || is_own_kernel) && self.role != Some(Role::Exchange)
    }

    pub fn first_start(&self) -> u64 {
        self.history.0[0].from
    }

    pub fn last(&self) -> &Slice {
        &self.history.0[self.history.0.len() - 1]
    }

    pub fn span(&self) -> Range<u64> {
        self.first_start()..self.last().to
    }

    pub fn calls_within(&self, window: Range<u64>) -> u64 {
        self.history.within(&window).sum().calls
    }

    /// Whether each quarter of this interval has more than a 64th of the calls.
    pub fn is_spread_over(&self, span: &Range<u64>) -> bool {
        let quarter = span.end.saturating_sub(span.start) / 4;
        let calls = [0, 1, 2, 3]
            .map(|at| self.calls_within(span.start + at * quarter..span.start + (at + 1) * quarter));
        calls.iter().all(|&calls| calls > self.calls / 64)
    }

    /// The distances from the last call of each slice to the first of the next.
    fn distances_between_slices(&self) -> impl Iterator<Item = f64> {
        self.history.0.windows(2).map(|pair| pair[1].from.saturating_sub(last_start(&pair[0])) as f64)
    }

    /// The distances between calls, each with how often it occurs.
    fn distances(&self) -> impl Iterator<Item = (f64, f64)> {
        let inside = self
            .history
            .0
            .iter()
            .map(|slice| (slice.length_and_period().1, slice.calls.saturating_sub(1) as f64));
        inside.chain(self.distances_between_slices().map(|wait| (wait, 1.0)))
    }

    pub fn period(&self) -> f64 {
        let mut all: Vec<_> = self.distances().collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut rest = all.iter().map(|it| it.1).sum::<f64>() / 2.0;
        for (distance, times) in all {
            rest -= times;
            if rest < 0.0 {
                return distance;
            }
        }
        0.0
    }

    /// How long the series is active. Each pause counts as only `PAUSE` periods.
    pub fn active_ns(&self) -> f64 {
        let longest = PAUSE * self.period();
        self.distances().map(|(distance, times)| distance.min(longest) * times).sum()
    }

    /// Drops the calls at either end, up to a tenth, that a pause separates from the rest. That pause must also
    /// be three times as long as any in the middle.
    fn trimmed(&self) -> Self {
        let (few, mut before) = ((self.calls / 10).max(1), 0_u64);
        let calls_before = self.history.0.iter().map(|slice| {
            before = before.saturating_add(slice.calls);
            before
        });
        let waits: Vec<_> = calls_before.zip(self.distances_between_slices()).collect();
        let middle = waits.iter().filter(|it| it.0 > few && self.calls.saturating_sub(it.0) > few);
        let usual = self.period();
        let limit = middle.fold(PAUSE * usual, |limit, it| limit.max(3.0 * it.1));
        // Enough calls for a loop are probably a first run of the same loop, unless the pause is as long as all
        // the steps.
        let least_wait =
            |calls: u64| if calls < LEAST_STEPS { limit } else { limit.max(self.calls as f64 * usual) };
        let separates = |wait: f64, calls: u64| calls <= few && wait > least_wait(calls);
        let start = waits.iter().rposition(|&(before, wait)| separates(wait, before)).map_or(0, |at| at + 1);
        let end = waits.iter().position(|&(before, wait)| separates(wait, self.calls.saturating_sub(before)));
        let end = end.map_or(self.history.0.len(), |at| at + 1);
        let history = History(self.history.0[start..end.max(start + 1)].into());
        Self { calls: history.sum().calls, history, ..*self }
    }

    /// Whether the two could be parts of one step: they overlap for half of the time of `other`, and their
    /// counts are within 25%. Counts differ where a kernel has a variant for the steps with output.
    pub fn has_same_rate(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.span(), other.span());
        let together = ours.end.min(theirs.end).saturating_sub(ours.start.max(theirs.start));
        let (fewer, more) = (self.calls.min(other.calls), self.calls.max(other.calls));
        together >= theirs.end.saturating_sub(theirs.start) / 2 && more - fewer <= (more / 4).max(2)
    }
}

fn key(node: &Node) -> (&str, Option<StackId>) {
    (&node.name, node.mpi_call_site())
}

/// Returns two lists of the series that repeat, heaviest first: the outermost ones, and those inside a region
/// that repeats.
pub fn repeating(profile: &Profile) -> [Vec<Series<'_>>; 2] {
    let mut calls: HashMap<_, u64> = HashMap::new();
    for node in &profile.nodes {
        let sum = calls.entry(key(node)).or_default();
        *sum = sum.saturating_add(node.history.sum().calls);
    }
    // Regions that lack their pops pile up, and neither their counts nor their times hold.
    let has_sound_regions = profile.left_open.values().all(|&times| times < LEAST_STEPS)
        && profile.nodes.iter().all(|node| node.name != DEEPER_FRAMES);
    let repeats = |node: &Node| {
        let is_sound = node.kind != FrameType::Region || has_sound_regions && node.name != OTHER_LABELS.1;
        is_sound && calls[&key(node)] >= LEAST_STEPS
    };
    let (is_nested, is_enclosed) = (profile.is_below(repeats), enclosed(profile));
    [false, true].map(|nested| {
        let takes = |at: usize| is_nested[at] == nested && !is_enclosed[at] && repeats(&profile.nodes[at]);
        let mut all = collect(profile, takes);
        all.retain(|series| series.calls >= LEAST_STEPS);
        all
    })
}

/// The calls of the frames of this name, wherever they are.
pub fn named<'a>(profile: &'a Profile, name: &str) -> Option<Series<'a>> {
    let is_inside = profile.is_below(|node| node.name == name);
    collect(profile, |at| profile.nodes[at].name == name && !is_inside[at]).into_iter().next()
}

/// Makes the series of the nodes at the positions that `takes` accepts, heaviest first.
fn collect(profile: &Profile, takes: impl Fn(usize) -> bool) -> Vec<Series<'_>> {
    let (mut gap_ns, mut after_itself) = (vec![0.0; profile.nodes.len()], vec![None; profile.nodes.len()]);
    for gap in &profile.gaps {
        let rarer =
            gap.after.into_iter().chain(gap.before).min_by_key(|&end| profile.nodes[end as usize].calls());
        // A gap adds to the weight of the rarer of its two frames. A gap that occurs once is set-up, and on a
        // GPU the host's time says little, so those do not count.
        if let Some(end) = rarer.filter(|_| gap.host.calls > 1 && profile.device.is_none()) {
            gap_ns[end as usize] += gap.host.total_ns as f64;
        }
        if let Some(node) = gap.after.filter(|_| gap.after == gap.before) {
            after_itself[node as usize] = Some(gap);
        }
    }
    let mut by_key = HashMap::new();
    for (at, node) in
        profile.nodes.iter().enumerate().filter(|(at, node)| takes(*at) && !node.history.is_empty())
    {
        let (history, calls, weight, follows_itself, second_calls, role) = Default::default();
        let (name, kind) = (node.name.as_str(), node.kind);
        let new = Series { name, kind, role, history, calls, weight, follows_itself, second_calls };
        let series = by_key.entry(key(node)).or_insert(new);
        series.history.0.extend(&node.history.0);
        if let Some(gap) = after_itself[at] {
            series.follows_itself |= gap.host.calls > node.host.calls / 2;
            let second_calls = if gap.after_stack == gap.before_stack { 0 } else { gap.host.calls };
            series.second_calls = series.second_calls.saturating_add(second_calls);
        }
        if !matches!(node.kind, FrameType::Fence | FrameType::Mpi) {
            series.weight += node.work_ns().max(1) as f64 + gap_ns[at];
        }
    }
    let mut all: Vec<_> = by_key.into_values().collect();
    all.sort_by(|a, b| {
        b.weight.total_cmp(&a.weight).then((a.name, &a.history.0).cmp(&(b.name, &b.history.0)))
    });
    all.truncate(MOST_SERIES);
    for series in &mut all {
        series.history.0.sort_unstable();
        series.history.thin(History::MOST);
        (series.calls, series.role) = (series.history.sum().calls, role_of(series.name));
    }
    let trimmed = Vec::from_iter(all.iter().map(Series::trimmed));
    // A slow first step looks like a pause. So a series stays whole if another that computes has the same count
    // and no pause.
    let whole = all.iter().zip(&trimmed).filter(|(it, trimmed)| it.computes() && it.calls == trimmed.calls);
    let whole: HashSet<_> = whole.map(|(it, _)| it.calls).collect();
    all.into_iter()
        .zip(trimmed)
        .map(|(it, trimmed)| if whole.contains(&it.calls) { it } else { trimmed })
        .collect()
}
