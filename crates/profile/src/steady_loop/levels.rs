//! The levels of repetition in a loop, such as its outputs, steps and solver sweeps, and which of them is the step.

use super::roles::Role;
use super::series::{Series, last_start};
use kokkoscope_common::FrameType;
use std::cmp::Reverse;

/// A frame that opens each step runs before the first inner loop, and perhaps once in the set-up.
const MOST_EARLY_CALLS: u64 = 2;
/// A Runge-Kutta step has no more stages than this.
const MOST_STAGES: f64 = 4.0;
/// An inner loop that is no solver or stage seldom has this many kernels.
const KERNELS_OF_A_STEP: usize = 4;

/// Frames that run about equally often, the heaviest first.
pub struct Level<'a> {
    pub members: Vec<&'a Series<'a>>,
    /// The member whose calls count for all.
    pub marker: &'a Series<'a>,
}

/// Which of two levels is the step.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Frequent,
    ProbablyFrequent,
    ProbablyRare,
    Rare,
}

/// The most frequent first.
pub fn group<'a>(mut rest: Vec<&'a Series<'a>>) -> Vec<Level<'a>> {
    let mut levels = Vec::new();
    while let Some(&leader) =
        rest.iter().find(|it| it.computes()).or(rest.first()).filter(|it| it.weight > 0.0)
    {
        let members = rest.extract_if(.., |it| it.keeps_pace_with(leader)).collect();
        levels.extend(Level::of(members));
    }
    levels.sort_by_key(|level| Reverse(level.marker.calls));
    levels
}

/// The position of the step, and those of the other levels that could be.
pub fn choose(levels: &[Level<'_>]) -> (usize, Vec<usize>) {
    let is_named = |it: &&Series<'_>| it.kind == FrameType::Region && it.role == Some(Role::Step);
    if let Some(at) = levels.iter().rposition(|level| level.members.iter().any(is_named)) {
        return (at, Vec::new());
    }
    let (mut step, mut rivals) = (0, Vec::new());
    for (at, rare) in levels.iter().enumerate().skip(1) {
        match rare.compare(&levels[step], levels[..at].iter().map(Level::weight).sum()) {
            Verdict::Frequent => {}
            Verdict::ProbablyFrequent => rivals.push(at),
            Verdict::ProbablyRare => rivals = vec![std::mem::replace(&mut step, at)],
            Verdict::Rare => (step, rivals) = (at, Vec::new()),
        }
    }
    (step, rivals)
}

impl<'a> Level<'a> {
    fn of(members: Vec<&'a Series<'a>>) -> Option<Self> {
        Some(Self { marker: marker(&members)?, members })
    }

    pub fn weight(&self) -> f64 {
        self.members.iter().map(|it| it.weight).sum()
    }

    fn computing(&self) -> impl Iterator<Item = &'a Series<'a>> {
        self.members.iter().copied().filter(|it| it.computes())
    }

    pub fn computes(&self) -> bool {
        self.computing().next().is_some()
    }

    fn is_broad(&self) -> bool {
        self.computing().count() >= KERNELS_OF_A_STEP
    }

    /// Whether this holds for most of the time that it computes.
    fn is_mostly(&self, holds: impl Fn(&Series<'_>) -> bool) -> bool {
        let weights = self.computing().map(|it| if holds(it) { it.weight } else { -it.weight });
        weights.sum::<f64>() > 0.0
    }

    /// Whether a set-up that follows this time runs a part of one step, as to get the first forces.
    fn has_a_dry_run_after(&self, time: u64) -> bool {
        let first_step = time..self.marker.first_start();
        self.computing().any(|it| it.calls - 1 == self.marker.calls && first_step.contains(&it.first_start()))
    }

    /// A step surrounds its inner loop: it starts before the first batch of that, and ends after the last.
    /// Occasional work, such as output, only follows a batch of steps or interrupts one.
    fn compare(&self, frequent: &Self, inner_weight: f64) -> Verdict {
        let inner = frequent.computing().next().unwrap_or(frequent.members[0]);
        if !self.marker.is_spread_over(&inner.span()) {
            return Verdict::Frequent;
        }
        if self.computes() != frequent.computes() {
            return if self.computes() { Verdict::Rare } else { Verdict::Frequent };
        }
        let batch = inner.calls as f64 / self.marker.calls as f64;
        let is_batch = |calls: u64| (batch / 4.0..4.0 * batch).contains(&(calls as f64));
        // A copy does not count: one that a step's output makes necessary comes at the start of the next step.
        let own = || {
            let kernels =
                self.members.iter().filter(|it| it.computes() || !self.computes() && it.weight > 0.0);
            kernels
                .filter(|it| it.role != Some(Role::Occasional) && it.calls.abs_diff(self.marker.calls) <= 1)
        };
        let opens = !frequent.has_a_dry_run_after(self.marker.first_start())
            && own().any(|it| {
                (1..=MOST_EARLY_CALLS).contains(&it.calls_within(0..inner.first_start()))
                    && is_batch(inner.calls_within(it.last().to..u64::MAX))
            });
        let closes = own().any(|it| {
            last_start(it.last()) >= inner.last().to && is_batch(inner.calls_within(0..it.first_start()))
        });
        let is_solver = frequent.is_mostly(|it| it.role == Some(Role::Solver) || it.follows_itself);
        let is_multiple = frequent.marker.calls.is_multiple_of(self.marker.calls);
        let only_measures = self.computing().all(|it| it.kind == FrameType::Reduce);
        let weight = self.weight() / inner_weight;
        match (opens, closes) {
            (true, true) if is_solver || batch <= MOST_STAGES || !frequent.is_broad() => Verdict::Rare,
            _ if self.is_mostly(|it| it.role == Some(Role::Occasional)) => Verdict::Frequent,
            (true, false) if is_solver => Verdict::Rare,
            (true, true) if weight >= 1.0 => Verdict::ProbablyRare,
            (true, true) => Verdict::ProbablyFrequent,
            _ if frequent.is_broad() && self.computing().any(|it| it.role == Some(Role::Occasional)) => {
                Verdict::Frequent
            }
            (true, false) if weight >= 0.5 => Verdict::ProbablyRare,
            _ if frequent.is_broad() && weight < 0.05 && batch > MOST_STAGES => Verdict::Frequent,
            _ if weight >= 5.0 => Verdict::ProbablyRare,
            (true, false) => Verdict::ProbablyFrequent,
            // The other work of a step can lie anywhere among its stages.
            _ if is_multiple && batch <= MOST_STAGES => Verdict::ProbablyFrequent,
            (false, true) if !only_measures => Verdict::ProbablyFrequent,
            _ => Verdict::Frequent,
        }
    }
}

/// The member whose count most others have, be it with one more call in the set-up.
fn marker<'a>(members: &[&'a Series<'a>]) -> Option<&'a Series<'a>> {
    let is_doubled = |it: &Series<'_>| {
        let steps = it.calls.saturating_sub(it.second_calls);
        it.second_calls > 0 && members.iter().any(|other| other.computes() && other.calls == steps)
    };
    let members = Vec::from_iter(members.iter().copied().filter(|it| !is_doubled(it)));
    // Copies and fences come in so many counts that some agree with any.
    let has_kernels = members.iter().any(|it| it.computes());
    let support = |marker: &&Series<'_>| {
        let agrees = |it: &&&Series<'_>| match it.calls.checked_sub(marker.calls) {
            Some(0) => true,
            Some(1) => it.first_start() < marker.first_start(),
            _ => false,
        };
        members.iter().filter(|it| it.computes() || !has_kernels).filter(agrees).count()
    };
    // The heaviest runs in every step or in most, so light frames of a lower count do not outvote it.
    let heaviest = members.iter().find(|it| it.computes()).or(members.first())?;
    let least = heaviest.calls.saturating_sub(2);
    let best = members.iter().copied().rev().filter(|it| it.calls >= least).max_by_key(support)?;
    // Calls that one has more, and not from the set-up, are steps that the other leaves out.
    let period = (best.median_distance() as u64).min(u64::MAX / 2);
    let second = |it: &Series<'_>| it.history.0.get(1).map_or(0, |slice| slice.from);
    let is_as_good = |it: &&Series<'_>| {
        2 * support(it) >= support(&best) && second(it).saturating_add(2 * period) >= second(best)
    };
    let more = members.iter().copied().filter(is_as_good).map(|it| it.calls).max();
    let steps = more.filter(|&calls| calls > best.calls.saturating_add(2)).unwrap_or(best.calls);
    members.iter().copied().rev().filter(|it| it.calls == steps).max_by_key(|it| it.computes())
}
