//! Gives each row its interval, and decides.

use super::change::{Change, LEAST_PERCENT, Verdict};
use super::interval::{COST_OF_LOOKING, Interval, RISK};
use super::rows::{LOOP, Rows, WHOLE_RUN};
use super::side::Side;
use crate::{Analysis, Error, Repeat, Result};

/// Without a gate, a change in percent that is sure to be within this is none.
const TOLERANCE: f64 = 5.0;

/// What fails a comparison.
#[derive(Clone, Copy)]
pub struct Gate {
    pub percent: f64,
    pub includes_memory: bool,
}

pub struct Comparison<'a> {
    pub(super) sides: [Side<'a>; 2],
    pub(super) gate: Option<Gate>,
    /// The runs were made in pairs.
    pub(super) by_turns: bool,
    pub(super) rows: Rows,
}

impl<'a> Comparison<'a> {
    /// Each side has one run, or the repeats of one command.
    pub fn new(mut old: &'a [Analysis<'a>], mut new: &'a [Analysis<'a>], gate: Option<Gate>) -> Self {
        let repeats =
            [old, new].map(|runs| Vec::from_iter(runs.iter().map_while(|it| Repeat::of(&it.profile.run))));
        let pairs = old.len().min(new.len());
        let by_turns =
            repeats.iter().all(|it| it.len() >= pairs) && repeats[0][..pairs] == repeats[1][..pairs];
        if by_turns {
            // A series that was cut short can end with half a pair.
            (old, new) = (&old[..pairs], &new[..pairs]);
        }
        let sides = [Side::new("old", old), Side::new("new", new)];
        let mut comparison = Self { sides, gate, by_turns, rows: Rows::new(sides) };
        if comparison.knows_noise() {
            let was_open_ended = by_turns && repeats[0][0].turns.is_none();
            comparison.add_intervals(if was_open_ended { RISK / COST_OF_LOOKING } else { RISK });
        }
        comparison
    }

    pub(super) fn knows_noise(&self) -> bool {
        self.sides.iter().any(|side| side.runs.len() > 1)
    }

    /// The loop has half the risk, or else the whole run has. The other rows share the rest.
    fn add_intervals(&mut self, risk: f64) {
        let main = self.main().name.clone();
        let others = self.rows.times().filter(|it| it.can_be_tested()).count().max(2) - 1;
        for change in self.rows.times_mut() {
            let share = if change.kind == "total" && change.name == main { 0.5 } else { 0.5 / others as f64 };
            let [old, new] = &change.samples;
            change.interval =
                change.can_be_tested().then(|| Interval::of(old, new, self.by_turns, risk * share)).flatten();
            change.needs_interval = true;
        }
    }

    pub(super) fn total(&self, name: &str) -> Option<&Change> {
        self.rows.totals.iter().find(|change| change.name == name)
    }

    fn main(&self) -> &Change {
        self.total(LOOP).filter(|it| it.can_be_tested()).unwrap_or(&self.rows.totals[0])
    }

    /// The row whose verdict is that of all: the loop, unless only the whole run has changed.
    pub(super) fn headline(&self) -> &Change {
        let has_changed = |it: &&Change| self.has_changed(it);
        [Some(self.main()), self.total(WHOLE_RUN)]
            .into_iter()
            .flatten()
            .find(has_changed)
            .unwrap_or(self.main())
    }

    pub(super) fn tolerance(&self) -> f64 {
        self.gate.map_or(TOLERANCE, |gate| gate.percent.max(LEAST_PERCENT))
    }

    pub(super) fn verdict_of(&self, change: &Change) -> Option<Verdict> {
        change.verdict(self.tolerance())
    }

    pub(super) fn has_changed(&self, change: &Change) -> bool {
        matches!(self.verdict_of(change), Some(Verdict::Faster | Verdict::Slower))
    }

    pub(super) fn fails(&self, change: &Change) -> bool {
        self.gate.is_some_and(|gate| {
            (gate.includes_memory || !change.is_memory()) && change.regresses(gate.percent)
        })
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &Change> {
        self.rows.times().chain(&self.rows.memory).filter(|change| self.fails(change))
    }

    /// The rows that more runs might show to be above the limit.
    pub(super) fn suspects(&self) -> impl Iterator<Item = &Change> {
        let limit = self.gate.map_or(TOLERANCE, |gate| gate.percent);
        self.rows.times().filter(move |it| {
            let is_suspect = it.seems_to_regress(limit) || std::ptr::eq(*it, self.main());
            is_suspect && it.interval.is_some_and(|it| it.low <= limit && limit < it.high)
        })
    }

    /// Whether more runs would hardly change the answer.
    pub fn is_clear(&self) -> bool {
        let is_open = |it: &Change| self.gate.is_some() || self.verdict_of(it) == Some(Verdict::TooNoisy);
        self.verdict_of(self.headline()) != Some(Verdict::TooNoisy)
            && (self.failures().next().is_some() || !self.suspects().any(is_open))
    }

    /// Which side has a run that proves nothing, and why.
    pub(super) fn flaw(&self) -> Option<String> {
        self.sides.iter().find_map(|side| {
            let why = side.runs.iter().find_map(Analysis::why_unfit)?;
            Some(format!("the {} run. {why}", side.name))
        })
    }

    /// Whether the gate, if there is one, lets the new runs pass.
    pub fn passes(&self) -> Result<bool> {
        match self.flaw().filter(|_| self.gate.is_some()) {
            Some(flaw) => Err(Error::new(format_args!("--fail-above cannot judge {flaw}"))),
            None => Ok(self.failures().next().is_none()),
        }
    }
}
