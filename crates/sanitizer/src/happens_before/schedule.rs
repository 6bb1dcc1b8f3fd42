//! Maps the steps of a launch to its iterations, and tells which earlier steps a GPU would have ended before the
//! current one.

use super::Step;
use super::relation::Relation;
use super::team::{LaneContext, Team};
use crate::events::{Iterations, Pattern};
use std::ops::Range;

/// Consecutive iterations that have one step each. Only the last may have more.
struct Run {
    step: Step,
    ordinal: u64,
    count: Step,
}

pub struct Schedule {
    pub iterations: Iterations,
    pub step: Step,
    /// The steps before this one belong to other launches, or have been forgotten.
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
        } else if let Some(in_first_pass) = ordinal.checked_sub(self.final_pass) {
            self.first_pass = self.start_of(in_first_pass)..self.start_of(in_first_pass + 1);
        }
    }

    /// Returns the first step of an iteration, or 0 if it has been forgotten.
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

    /// Makes all steps so far count as ordered. This must happen between two iterations.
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

    pub fn context(&self, step: Step) -> Option<LaneContext> {
        self.team.as_ref()?.context(step)
    }

    pub fn name_of_iteration(&self, step: Step) -> String {
        self.iterations.name(self.ordinal_of(step))
    }
}
