//! Gives each row its confidence interval, and decides.
//!
//! Many rows give many chances of a false alarm, so all intervals together have one `RISK`. The loop has half
//! of it, and the other rows that take 1% of the run share the rest. A series that is tested after every turn
//! has more chances still, and divides the risk by `SEQUENTIAL_PENALTY`.
//!
//! A row fails the gate if it matters and its whole interval is above the threshold, so "too noisy to tell"
//! passes. With one run on each side, the change itself counts. New rows, gaps and MPI calls can fail only
//! through the totals, so that a renamed kernel does not.

use super::change::{Change, LEAST_PERCENT, Verdict};
use super::confidence::{ConfidenceInterval, RISK, SEQUENTIAL_PENALTY};
use super::execution::Execution;
use super::rows::Rows;
use super::side::{Side, Turn};
use super::totals::{LOOP, RUN, WHOLE_COMMAND, WHOLE_RUN};
use crate::analysis::Analysis;
use crate::load::Repeat;
use crate::{Error, Result};
use std::ffi::OsStr;
use std::path::Path;

/// Without a threshold, the verdict is "no change" if the interval is within this percentage.
const TOLERANCE: f64 = 5.0;

/// The slowdown that fails a comparison.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub percent: f64,
    pub includes_memory: bool,
}

/// How the user named a side. Profiles hold no command, since its arguments may be secret.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub command: Option<String>,
    pub path: Option<String>,
}

pub struct Comparison<'a> {
    pub(super) sides: [Side<'a>; 2],
    pub(super) origins: [Origin; 2],
    pub(super) threshold: Option<Threshold>,
    /// The runs were made in pairs.
    pub(super) by_turns: bool,
    pub(super) rows: Rows,
}

impl<'a> Comparison<'a> {
    /// Each side has one execution, or the repeats of one command.
    pub fn new(
        old: &'a [Execution<Analysis<'a>>],
        new: &'a [Execution<Analysis<'a>>],
        threshold: Option<Threshold>,
    ) -> Self {
        let mut turns = [old, new].map(|side| Vec::from_iter(side.iter().map(Turn::of)));
        let repeats = turns
            .each_ref()
            .map(|side| Vec::from_iter(side.iter().map_while(|it| Repeat::of(&it.main().profile.run))));
        let pairs = turns[0].len().min(turns[1].len());
        let by_turns =
            repeats.iter().all(|it| it.len() >= pairs) && repeats[0][..pairs] == repeats[1][..pairs];
        if by_turns {
            // A series that was cut short can end with half a pair.
            for side in &mut turns {
                side.truncate(pairs);
            }
        }
        let sides = Side::both(turns);
        let mut comparison =
            Self { rows: Rows::new(&sides), sides, origins: <_>::default(), threshold, by_turns };
        if comparison.has_repeats() {
            let was_open_ended = by_turns && repeats[0][0].turns.is_none();
            comparison.add_intervals(if was_open_ended { RISK / SEQUENTIAL_PENALTY } else { RISK });
        }
        comparison
    }

    /// Names the commands that made the runs.
    pub fn of_commands(self, commands: [&OsStr; 2]) -> Self {
        Self {
            origins: commands.map(|it| Origin { command: Some(it.display().to_string()), path: None }),
            ..self
        }
    }

    /// Names the files or folders that the runs were read from.
    pub fn of_paths(self, paths: [&Path; 2]) -> Self {
        Self {
            origins: paths.map(|it| Origin { command: None, path: Some(it.display().to_string()) }),
            ..self
        }
    }

    pub(super) fn is_on_gpu(&self) -> bool {
        self.sides.iter().flat_map(Side::runs).any(Analysis::has_device_times)
    }

    pub(super) fn has_repeats(&self) -> bool {
        self.sides.iter().any(|side| side.turns.len() > 1)
    }

    /// The loop gets half of the risk, or the whole run does if there is no loop. The other rows share the
    /// rest.
    fn add_intervals(&mut self, risk: f64) {
        let main = self.main().name.clone();
        let others = self.rows.times().filter(|it| it.can_be_tested()).count().max(2) - 1;
        for change in self.rows.times_mut() {
            let share = if change.kind == "total" && change.name == main { 0.5 } else { 0.5 / others as f64 };
            let [old, new] = &change.samples;
            change.interval = change
                .can_be_tested()
                .then(|| ConfidenceInterval::of(old, new, self.by_turns, risk * share))
                .flatten();
            change.needs_interval = true;
        }
    }

    pub(super) fn total(&self, name: &str) -> Option<&Change> {
        self.rows.totals.iter().find(|change| change.name == name)
    }

    fn main(&self) -> &Change {
        let steady = self.total(LOOP).filter(|it| it.can_be_tested());
        steady.or_else(|| self.total(WHOLE_RUN)).expect("every comparison has the whole run")
    }

    /// Gives the rows that can decide the overall verdict, the loop first. One of several Kokkos runs is among
    /// them only if it seems to change by more than the tolerance.
    fn deciding_rows(&self) -> impl Iterator<Item = &Change> {
        let wholes = [WHOLE_RUN, WHOLE_COMMAND].into_iter().filter_map(|name| self.total(name));
        let runs = self.rows.totals.iter().filter(|it| it.kind == RUN && self.seems_beyond_tolerance(it));
        [self.main()].into_iter().chain(wholes).chain(runs)
    }

    fn seems_beyond_tolerance(&self, change: &Change) -> bool {
        change.matters() && change.percent().is_some_and(|percent| percent.abs() > self.tolerance())
    }

    pub(super) fn first_that_is(&self, verdict: Verdict) -> Option<&Change> {
        self.deciding_rows().find(|it| self.verdict_of(it) == Some(verdict))
    }

    /// Returns the row that has the overall verdict. No gain hides a slowdown, and a steady loop hides no doubt
    /// about the rest.
    pub(super) fn headline(&self) -> &Change {
        let is_in_doubt =
            |it: &&Change| self.verdict_of(it) == Some(Verdict::TooNoisy) && self.seems_beyond_tolerance(it);
        self.first_that_is(Verdict::Slower)
            .or_else(|| self.first_that_is(Verdict::Faster))
            .or_else(|| self.deciding_rows().find(is_in_doubt))
            .unwrap_or(self.main())
    }

    pub(super) fn tolerance(&self) -> f64 {
        self.threshold.map_or(TOLERANCE, |threshold| threshold.percent.max(LEAST_PERCENT))
    }

    pub(super) fn verdict_of(&self, change: &Change) -> Option<Verdict> {
        change.verdict(self.tolerance())
    }

    pub(super) fn has_changed(&self, change: &Change) -> bool {
        matches!(self.verdict_of(change), Some(Verdict::Faster | Verdict::Slower))
    }

    pub(super) fn fails(&self, change: &Change) -> bool {
        self.threshold.is_some_and(|threshold| {
            (threshold.includes_memory || !change.is_memory()) && change.regresses(threshold.percent)
        })
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &Change> {
        self.rows.times().chain(&self.rows.memory).filter(|change| self.fails(change))
    }

    /// Gives the rows that more runs might show to be above the limit.
    pub(super) fn possible_regressions(&self) -> impl Iterator<Item = &Change> {
        let limit = self.threshold.map_or(TOLERANCE, |threshold| threshold.percent);
        self.rows.times().filter(move |it| {
            let is_candidate = it.seems_to_regress(limit) || std::ptr::eq(*it, self.main());
            is_candidate && it.interval.is_some_and(|it| it.low <= limit && limit < it.high)
        })
    }

    /// Whether more runs would hardly change the answer: the overall verdict is clear, and either a row fails
    /// the gate or none that seems to be above the limit is in doubt.
    pub fn is_clear(&self) -> bool {
        let is_open =
            |it: &Change| self.threshold.is_some() || self.verdict_of(it) == Some(Verdict::TooNoisy);
        self.verdict_of(self.headline()) != Some(Verdict::TooNoisy)
            && (self.failures().next().is_some() || !self.possible_regressions().any(is_open))
    }

    /// Says which side has a run that proves nothing and why, or that the sides have nothing in common.
    pub(super) fn why_no_verdict(&self) -> Option<String> {
        let of_side = self.sides.iter().find_map(|side| {
            let why = side.runs().find_map(|run| run.why_not_comparable(self.threshold.is_some()))?;
            Some(format!("the {} run. {why}", side.name))
        });
        let is_judged = |it: &Change| !it.is_only_shown && it.percent().is_some();
        let has_nothing = !self.rows.times().chain(&self.rows.memory).any(is_judged);
        of_side.or_else(|| has_nothing.then(|| "these runs. Their files have no figure in common.".into()))
    }

    /// Whether the gate, if there is one, lets the new runs pass.
    pub fn passes(&self) -> Result<bool> {
        match self.why_no_verdict().filter(|_| self.threshold.is_some()) {
            Some(why) => Err(Error::new(format_args!("--fail-above cannot judge {why}"))),
            None => Ok(self.failures().next().is_none()),
        }
    }
}
