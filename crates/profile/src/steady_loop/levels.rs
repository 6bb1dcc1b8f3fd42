//! The levels of repetition in a loop, such as its outputs, steps and solver sweeps, and which of them is the
//! step.
//!
//! The most frequent level is the first candidate, and each rarer one is compared with the best so far. The
//! rarer level is the step if it surrounds the frequent one, as a step does its inner loop: it starts before
//! the first batch of inner calls, and ends after the last. Occasional work, such as output, only follows a
//! batch of steps or interrupts one. Where the order is unclear, names and weights decide, and the report says
//! that the other level could be the step too.

use super::roles::Role;
use super::series::{Series, last_start};
use kokkoscope_common::FrameType;
use std::cmp::Reverse;

/// A frame that opens each step runs at most this often before the first inner loop: once in that step, and
/// perhaps once in the set-up.
const MOST_EARLY_CALLS: u64 = 2;
/// A Runge-Kutta step has no more stages than this.
const MOST_STAGES: f64 = 4.0;
/// A level with this many kernels is probably a step. An inner loop that is no solver or stage seldom has as
/// many.
const KERNELS_OF_A_STEP: usize = 4;

/// Series that run about equally often, the heaviest first.
pub struct Level<'a> {
    pub members: Vec<&'a Series<'a>>,
    /// The member whose number of calls is taken as the level's.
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

/// Groups series, which come heaviest first, into levels. Returns the most frequent level first.
pub fn group<'a>(mut rest: Vec<&'a Series<'a>>) -> Vec<Level<'a>> {
    let mut levels = Vec::new();
    while let Some(&heaviest) =
        rest.iter().find(|it| it.computes()).or(rest.first()).filter(|it| it.weight > 0.0)
    {
        let members = rest.extract_if(.., |it| it.has_same_rate(heaviest)).collect();
        levels.extend(Level::of(members));
    }
    levels.sort_by_key(|level| Reverse(level.marker.calls));
    levels
}

/// Returns the position of the step, and those of the other levels that could be the step.
pub fn choose(levels: &[Level<'_>]) -> (usize, Vec<usize>) {
    let is_named = |it: &&Series<'_>| it.kind == FrameType::Region && it.role == Some(Role::Step);
    if let Some(at) = levels.iter().rposition(|level| level.members.iter().any(is_named)) {
        return (at, Vec::new());
    }
    let (mut step, mut alternatives) = (0, Vec::new());
    for (at, rare) in levels.iter().enumerate().skip(1) {
        match rare.compare(&levels[step], levels[..at].iter().map(Level::weight).sum()) {
            Verdict::Frequent => {}
            Verdict::ProbablyFrequent => alternatives.push(at),
            Verdict::ProbablyRare => alternatives = vec![std::mem::replace(&mut step, at)],
            Verdict::Rare => (step, alternatives) = (at, Vec::new()),
        }
    }
    (step, alternatives)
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

    fn has_many_kernels(&self) -> bool {
        self.computing().count() >= KERNELS_OF_A_STEP
    }

    /// Whether `holds` is true for most of the time in which the level computes.
    fn is_mostly(&self, holds: impl Fn(&Series<'_>) -> bool) -> bool {
        let weights = self.computing().map(|it| if holds(it) { it.weight } else { -it.weight });
        weights.sum::<f64>() > 0.0
    }

    /// Whether the set-up runs a part of one step after this time, as it may to get the first forces.
    fn has_warm_up_after(&self, time: u64) -> bool {
        let first_step = time..self.marker.first_start();
        self.computing().any(|it| it.calls - 1 == self.marker.calls && first_step.contains(&it.first_start()))
    }

    /// Decides between this level and a more frequent one. `inner_weight` is that of all the more frequent
    /// levels.
    fn compare(&self, frequent: &Self, inner_weight: f64) -> Verdict {
        let inner = frequent.computing().next().unwrap_or(frequent.members[0]);
        if !self.marker.is_spread_over(&inner.span()) {
            return Verdict::Frequent;
        }
        if self.computes() != frequent.computes() {
            return if self.computes() { Verdict::Rare } else { Verdict::Frequent };
        }
        // A batch is the inner calls that one call of this level would surround.
        let batch = inner.calls as f64 / self.marker.calls as f64;
        let is_batch = |calls: u64| (batch / 4.0..4.0 * batch).contains(&(calls as f64));
        // `own` gives the members that show where a round of this level starts and ends. A copy does not count,
        // since the copy that follows one step's output often runs only at the start of the next step.
        let own = || {
            let kernels =
                self.members.iter().filter(|it| it.computes() || !self.computes() && it.weight > 0.0);
            kernels
                .filter(|it| it.role != Some(Role::Occasional) && it.calls.abs_diff(self.marker.calls) <= 1)
        };
        // The level opens a step if it runs before the first batch, and a whole batch follows its last call.
        let opens = !frequent.has_warm_up_after(self.marker.first_start())
            && own().any(|it| {
                (1..=MOST_EARLY_CALLS).contains(&it.calls_within(0..inner.first_start()))
                    && is_batch(inner.calls_within(it.last().to..u64::MAX))
            });
        // The level closes a step if a whole batch precedes its first call, and its last call follows all
        // others.
        let closes = own().any(|it| {
            last_start(it.last()) >= inner.last().to && is_batch(inner.calls_within(0..it.first_start()))
        });
        let is_solver = frequent.is_mostly(|it| it.role == Some(Role::Solver) || it.follows_itself);
        let is_multiple = frequent.marker.calls.is_multiple_of(self.marker.calls);
        let only_measures = self.computing().all(|it| it.kind == FrameType::Reduce);
        let weight = self.weight() / inner_weight;
        match (opens, closes) {
            // The first rule that fits decides. This level surrounds a solver, a few stages or a few kernels.
            (true, true) if is_solver || batch <= MOST_STAGES || !frequent.has_many_kernels() => {
                Verdict::Rare
            }
            // The names say that this level is mostly output or the like.
            _ if self.is_mostly(|it| it.role == Some(Role::Occasional)) => Verdict::Frequent,
            (true, false) if is_solver => Verdict::Rare,
            // Both levels look like a step, so the heavier is taken.
            (true, true) if weight >= 1.0 => Verdict::ProbablyRare,
            (true, true) => Verdict::ProbablyFrequent,
            // From here on, this level does not surround the other, and only names and weights are left.
            _ if frequent.has_many_kernels()
                && self.computing().any(|it| it.role == Some(Role::Occasional)) =>
            {
                Verdict::Frequent
            }
            (true, false) if weight >= 0.5 => Verdict::ProbablyRare,
            _ if frequent.has_many_kernels() && weight < 0.05 && batch > MOST_STAGES => Verdict::Frequent,
            _ if weight >= 5.0 => Verdict::ProbablyRare,
            (true, false) => Verdict::ProbablyFrequent,
            // The other work of a step can lie anywhere among its stages.
            _ if is_multiple && batch <= MOST_STAGES => Verdict::ProbablyFrequent,
            (false, true) if !only_measures => Verdict::ProbablyFrequent,
            _ => Verdict::Frequent,
        }
    }
}

/// Chooses the member whose count is the number of rounds of its level: the count that most others have, or
/// have apart from one more call in the set-up.
fn marker<'a>(members: &[&'a Series<'a>]) -> Option<&'a Series<'a>> {
    // A kernel that each step calls from two lines has too high a count.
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
    // If a well supported member has several more calls, and they are not from the set-up, `best` skips those
    // steps.
    let period = (best.period() as u64).min(u64::MAX / 2);
    let second = |it: &Series<'_>| it.history.0.get(1).map_or(0, |slice| slice.from);
    let is_as_good = |it: &&Series<'_>| {
        2 * support(it) >= support(&best) && second(it).saturating_add(2 * period) >= second(best)
    };
    let more = members.iter().copied().filter(is_as_good).map(|it| it.calls).max();
    let steps = more.filter(|&calls| calls > best.calls.saturating_add(2)).unwrap_or(best.calls);
    members.iter().copied().rev().filter(|it| it.calls == steps).max_by_key(|it| it.computes())
}
