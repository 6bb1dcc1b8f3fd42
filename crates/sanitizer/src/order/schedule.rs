//! Who takes each step of a launch, and which earlier steps a GPU would have ended before it.

use super::Step;
pub use super::relation::Relation;
use super::team::{Seat, Team};
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pattern {
    #[default]
    Range,
    /// Each index runs twice, and the second pass is the final one.
    Scan,
    Teams,
}

/// The iterations of a launch. Their *ordinals* count them in the order in which they run.
#[derive(Clone, Debug, Default)]
pub struct Iterations {
    pub pattern: Pattern,
    /// The fastest dimension comes last, unless `first_is_fastest`.
    pub ranges: Vec<Range<i64>>,
    pub first_is_fastest: bool,
    pub threads: usize,
    pub lanes: usize,
    pub is_reduction: bool,
    /// Of an MDRange, if the program has chosen it.
    pub tile: Vec<u64>,
    /// As `KOKKOS_VERSION`.
    pub kokkos_version: u32,
}

fn length(range: &Range<i64>) -> u64 {
    range.end.saturating_sub(range.start).max(0) as u64
}

impl Iterations {
    pub fn lengths(&self) -> Vec<u64> {
        self.ranges.iter().map(length).collect()
    }

    fn indices(&self) -> u64 {
        self.ranges.iter().map(length).fold(1, u64::saturating_mul)
    }

    pub(crate) fn count(&self) -> u64 {
        self.indices().saturating_mul(if self.pattern == Pattern::Scan { 2 } else { 1 })
    }

    /// `iteration (3, 4)`, or `team 2`.
    fn name(&self, ordinal: u64) -> String {
        let (mut rest, mut indices) = (ordinal, vec![String::new(); self.ranges.len()]);
        let mut order = Vec::from_iter(0..indices.len());
        if !self.first_is_fastest {
            order.reverse();
        }
        for at in order {
            let (range, length) = (&self.ranges[at], length(&self.ranges[at]).max(1));
            indices[at] = (range.start + (rest % length) as i64).to_string();
            rest /= length;
        }
        match (self.pattern, &indices[..]) {
            (Pattern::Teams, [index]) => format!("team {index}"),
            (Pattern::Scan, [index]) => format!("iteration {index} (with final = {})", rest > 0),
            (_, [index]) => format!("iteration {index}"),
            _ => format!("iteration ({})", indices.join(", ")),
        }
    }
}

/// Iterations that follow each other with one step each. The last may have more.
struct Run {
    step: Step,
    ordinal: u64,
    count: Step,
}

pub struct Schedule {
    pub iterations: Iterations,
    pub step: Step,
    /// Earlier steps are of other launches, or have been forgotten.
    pub first: Step,
    pub iteration_start: Step,
    pub team: Option<Team>,
    first_pass: Range<Step>,
    runs: Vec<Run>,
    /// The ordinal at which the final pass of a scan begins.
    final_pass: u64,
}

impl Schedule {
    pub fn new(iterations: Iterations, first: Step) -> Self {
        let team =
            (iterations.pattern == Pattern::Teams).then(|| Team::new(iterations.threads, iterations.lanes));
        let final_pass = if iterations.pattern == Pattern::Scan { iterations.indices() } else { u64::MAX };
        let (first_pass, runs) = Default::default();
        Self { iterations, step: first, first, iteration_start: first, team, first_pass, runs, final_pass }
    }

    #[inline]
    pub fn next_step(&mut self) {
        self.step += 1;
        if let Some(team) = &mut self.team {
            team.take_step();
        }
    }

    #[inline]
    pub fn begin_iteration(&mut self, ordinal: u64) {
        self.step += 1;
        self.iteration_start = self.step;
        match self.runs.last_mut().filter(|run| run.step + run.count == self.step) {
            Some(run) => run.count += 1,
            None => self.runs.push(Run { step: self.step, ordinal, count: 1 }),
        }
        if let Some(team) = &mut self.team {
            team.begin(self.step);
        } else if let Some(twin) = ordinal.checked_sub(self.final_pass) {
            self.first_pass = self.start_of(twin)..self.start_of(twin + 1);
        }
    }

    /// 0 if that iteration has been forgotten.
    fn start_of(&self, ordinal: u64) -> Step {
        let after = self.runs.partition_point(|run| run.ordinal <= ordinal);
        after.checked_sub(1).map_or(0, |at| self.runs[at].step + (ordinal - self.runs[at].ordinal) as Step)
    }

    fn ordinal_of(&self, step: Step) -> u64 {
        let after = self.runs.partition_point(|run| run.step <= step);
        let run = after.checked_sub(1).map(|at| &self.runs[at]);
        run.map_or(0, |run| run.ordinal + u64::from((step - run.step).min(run.count - 1)))
    }

    #[inline]
    pub fn has_two_passes(&self) -> bool {
        self.iterations.pattern == Pattern::Scan
    }

    pub fn is_of_first_pass(&self, step: Step) -> bool {
        self.ordinal_of(step) < self.final_pass && self.ordinal_of(self.step) >= self.final_pass
    }

    /// What has run so far counts as ordered from now on. Call it between iterations.
    pub fn forget(&mut self) {
        self.first = self.step + 1;
        self.runs.clear();
    }

    pub fn bytes(&self) -> usize {
        self.runs.len() * size_of::<Run>()
    }

    #[inline]
    pub fn relation(&self, earlier: Step) -> Relation {
        if earlier < self.first {
            Relation::Ordered
        } else if earlier < self.iteration_start {
            if self.first_pass.contains(&earlier) { Relation::FirstPass } else { Relation::OtherIteration }
        } else {
            self.team.as_ref().map_or(Relation::Ordered, |team| team.relation(earlier))
        }
    }

    pub fn seat(&self, step: Step) -> Option<Seat> {
        self.team.as_ref()?.seat(step)
    }

    pub fn name_of_iteration(&self, step: Step) -> String {
        self.iterations.name(self.ordinal_of(step))
    }
}

#[test]
fn an_ordinal_gives_the_indices_in_either_order() {
    let of = |pattern, ranges: &[Range<i64>], first_is_fastest| Iterations {
        pattern,
        ranges: ranges.into(),
        first_is_fastest,
        ..Default::default()
    };
    assert_eq!(of(Pattern::Range, &[1..4, -2..3], true).name(7), "iteration (2, 0)");
    assert_eq!(of(Pattern::Range, &[1..4, -2..3], false).name(6), "iteration (2, -1)");
    assert_eq!(
        of(Pattern::Scan, &[Range { start: 5, end: 8 }], false).name(4),
        "iteration 6 (with final = true)"
    );
}
