//! Compares what is counted, which no noise of the machine touches.
//!
//! The program itself may vary, as an iterative solver does. So a row has changed only if the sides are further
//! apart than they vary. If the loops differ in length, its count per step must differ too.

use super::side::{Side, Turn, all_turns, steps};
use crate::analysis::Analysis;
use crate::analysis::counts::{CallSiteCount, Count, CountsByName, Quantity, largest, shortener};
use serde::Serialize;
use std::collections::BTreeSet;

/// Loops of different lengths have the same count per step if the two are within this share.
const SAME_PER_STEP: f64 = 0.02;

#[derive(Serialize)]
pub struct Amounts {
    /// The old and the new amount in the whole run.
    pub total: [f64; 2],
    /// The amounts per step of the loop, if both sides have one.
    pub per_step: Option<[f64; 2]>,
}

#[derive(Serialize)]
pub struct ChangedRow {
    pub name: String,
    pub short_name: String,
    #[serde(flatten)]
    pub amounts: Amounts,
    /// The location of the call site that changed most.
    #[serde(rename = "place")]
    pub location: Option<String>,
}

#[derive(Serialize)]
pub struct CountComparison {
    pub quantity: Quantity,
    #[serde(flatten)]
    pub amounts: Amounts,
    /// The largest change is first.
    pub changes: Vec<ChangedRow>,
    /// The number of rows that differ between the runs of one side.
    pub varying_rows: usize,
}

/// One quantity on one side. A turn has the counts of each of its runs.
struct Counted<'a> {
    turns: Vec<Vec<CountsByName<'a>>>,
    typical: Vec<CountsByName<'a>>,
    /// The counts and the steps of the main run's loop.
    in_loop: Option<(CountsByName<'a>, u64)>,
}

/// Sums the row of this name, or all rows.
fn sum(runs: &[CountsByName<'_>], name: Option<&str>, of: impl Fn(&Count<'_>) -> f64) -> f64 {
    let add = |sum, count| sum + of(count);
    match name {
        Some(name) => runs.iter().filter_map(|counts| counts.get(name)).fold(0.0, add),
        None => runs.iter().flat_map(CountsByName::values).fold(0.0, add),
    }
}

impl<'a> Counted<'a> {
    fn new(side: &Side<'a>, quantity: Quantity) -> Self {
        let counts = |turn: &Turn<'a>| turn.runs.iter().map(|run| run.counts(quantity)).collect();
        Self {
            turns: side.turns.iter().map(counts).collect(),
            typical: counts(&side.typical),
            in_loop: steps(side.main()).map(|steps| (side.main().loop_or_whole().counts(quantity), steps)),
        }
    }

    /// Returns the least and the most that any turn has of a row.
    fn range(&self, name: &str) -> (f64, f64) {
        let amounts = self.turns.iter().map(|runs| sum(runs, Some(name), |it| it.amount));
        amounts.fold((f64::MAX, 0.0), |(least, most), it| (least.min(it), most.max(it)))
    }

    /// Returns the total and the amount per step, of the row of this name or of all rows.
    fn amounts(&self, name: Option<&str>) -> (f64, Option<f64>) {
        let in_loop = self.in_loop.as_ref();
        let per_step =
            in_loop.map(|(counts, steps)| sum(std::slice::from_ref(counts), name, |it| it.per_step(*steps)));
        (sum(&self.typical, name, |it| it.amount), per_step)
    }

    /// Gives the call sites of a row in the typical turn, each with the position of its run.
    fn call_sites(&self, name: &str) -> impl Iterator<Item = (usize, &CallSiteCount<'a>)> {
        let counts =
            self.typical.iter().enumerate().filter_map(move |(run, counts)| Some((run, counts.get(name)?)));
        counts.flat_map(|(run, count)| count.call_sites.iter().map(move |source| (run, source)))
    }
}

impl Amounts {
    fn new(counted: &[Counted<'_>; 2], name: Option<&str>) -> Self {
        let [old, new] = counted.each_ref().map(|side| side.amounts(name));
        Self { total: [old.0, new.0], per_step: old.1.zip(new.1).map(Into::into) }
    }

    fn size_of_change(&self) -> [f64; 2] {
        [self.per_step.unwrap_or_default(), self.total].map(|[old, new]| (new - old).abs())
    }

    fn is_same_per_step(&self) -> bool {
        self.per_step.is_some_and(|[old, new]| old > 0.0 && (new - old).abs() <= SAME_PER_STEP * old)
    }
}

/// Returns the steps of both loops if they differ by more than one, by which a count can be off.
pub fn different_steps(sides: &[Side<'_>; 2]) -> Option<[u64; 2]> {
    let [old, new] = sides.each_ref().map(|side| steps(side.main()));
    Some([old?, new?]).filter(|[old, new]| old.abs_diff(*new) > 1)
}

/// On the side that has `more`, locates the call site that most exceeds its match on the other side.
fn location(sides: &[Side<'_>; 2], counted: &[Counted<'_>; 2], name: &str, more: usize) -> Option<String> {
    let ours = || counted[more].call_sites(name);
    let theirs = counted[1 - more].call_sites(name).map(|(_, it)| (it.after, -it.amount));
    let (after, _) = largest(ours().map(|(_, it)| (it.after, it.amount)).chain(theirs))?;
    let calls = ours().filter(|(_, it)| it.after == after).map(|(run, it)| ((run, it.stack), it.amount));
    let ((run, stack), _) = largest(calls)?;
    sides[more].typical.runs[run].stack_location(stack)
}

impl CountComparison {
    /// Compares each quantity that all turns have counted.
    pub fn all(sides: &[Side<'_>; 2]) -> Vec<Self> {
        let is_counted = |&quantity: &Quantity| {
            all_turns(sides).all(|turn| turn.runs.iter().any(|run| run.has_counts_of(quantity)))
        };
        Quantity::ALL.into_iter().filter(is_counted).map(|quantity| Self::new(sides, quantity)).collect()
    }

    fn new(sides: &[Side<'_>; 2], quantity: Quantity) -> Self {
        let counted = sides.each_ref().map(|side| Counted::new(side, quantity));
        let names: BTreeSet<_> =
            counted.iter().flat_map(|side| &side.typical).flat_map(CountsByName::keys).collect();
        let (mut changes, mut varying_rows) = (Vec::new(), 0);
        let shorten = shortener(names.iter().copied());
        for &name in &names {
            let [old, new] = counted.each_ref().map(|side| side.range(name));
            let (spread, distance) = ((old.1 - old.0) + (new.1 - new.0), (new.0 - old.1).max(old.0 - new.1));
            varying_rows += usize::from(spread > 0.0);
            let amounts = Amounts::new(&counted, Some(name));
            if distance <= spread || different_steps(sides).is_some() && amounts.is_same_per_step() {
                continue;
            }
            let more = usize::from(amounts.total[1] > amounts.total[0]);
            let short_name = shorten(name);
            changes.push(ChangedRow {
                name: name.clone(),
                short_name,
                amounts,
                location: location(sides, &counted, name, more),
            });
        }
        changes.sort_by_cached_key(|row| std::cmp::Reverse(row.amounts.size_of_change().map(f64::to_bits)));
        Self { quantity, amounts: Amounts::new(&counted, None), changes, varying_rows }
    }
}

/// Names the view that accounts for most of the change in the peak of a space.
pub fn cause_of_peak<'a>(sides: &[Side<'a>; 2], space: &str, has_grown: bool) -> Option<String> {
    let highest = |side: usize| {
        let spaces =
            |run: &&'a Analysis<'a>| Some((*run, run.profile.spaces.iter().find(|it| it.name == space)?));
        sides[side].typical.runs.iter().filter_map(spaces).max_by_key(|(_, space)| space.peak.bytes)
    };
    let (more, sign) = if has_grown { (1, '+') } else { (0, '-') };
    let (run, peak) = highest(more)?;
    let (ours, theirs) =
        (run.at_peak(peak), highest(1 - more).map(|(run, peak)| run.at_peak(peak)).unwrap_or_default());
    let growth = ours.iter().map(|(label, it)| (label, it.0 - theirs.get(label).map_or(0.0, |it| it.0)));
    let (label, bytes) = largest(growth).filter(|it| it.1 > 0.0)?;
    let location = run.stack_location(ours[label].1).map(|location| format!(", allocated {location}"));
    Some(format!("{sign}{} in \"{label}\"{}", crate::units::size(bytes), location.unwrap_or_default()))
}
