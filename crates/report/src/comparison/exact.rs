//! Changes in what is counted, which no noise of the machine touches.

use super::side::{Side, steps};
use crate::counts::{Count, Counts, Quantity, largest, shortener};
use serde::Serialize;
use std::collections::BTreeSet;

/// Loops of different lengths have the same count per step if it is this close.
const SAME_PER_STEP: f64 = 0.02;

#[derive(Serialize)]
pub struct Amounts {
    /// Old and new, in the whole run.
    pub total: [f64; 2],
    /// In the loop, if both have one.
    pub per_step: Option<[f64; 2]>,
}

#[derive(Serialize)]
pub struct ChangedRow {
    pub name: String,
    pub short_name: String,
    #[serde(flatten)]
    pub amounts: Amounts,
    /// The call that changed most.
    pub place: Option<String>,
}

#[derive(Serialize)]
pub struct Tally {
    pub quantity: Quantity,
    #[serde(flatten)]
    pub amounts: Amounts,
    /// The largest change is first.
    pub changes: Vec<ChangedRow>,
    /// How many rows differ between the runs of one side. They have changed only if by more than that.
    pub varying_rows: usize,
}

/// One quantity on one side.
struct Counted<'a> {
    runs: Vec<Counts<'a>>,
    typical: Counts<'a>,
    in_loop: Option<(Counts<'a>, u64)>,
}

impl<'a> Counted<'a> {
    fn new(side: Side<'a>, quantity: Quantity) -> Self {
        Self {
            runs: side.runs.iter().map(|run| run.counts(quantity)).collect(),
            typical: side.typical.counts(quantity),
            in_loop: steps(side.typical).map(|steps| (side.typical.focus().counts(quantity), steps)),
        }
    }

    /// The least and the most of a run.
    fn range(&self, name: &str) -> (f64, f64) {
        let amounts = self.runs.iter().map(|counts| counts.get(name).map_or(0.0, |it| it.amount));
        amounts.fold((f64::MAX, 0.0), |(least, most), it| (least.min(it), most.max(it)))
    }

    /// Of one row, or of all.
    fn amounts(&self, name: Option<&str>) -> (f64, Option<f64>) {
        let sum = |counts: &Counts<'_>, of: &dyn Fn(&Count<'_>) -> f64| match name {
            Some(name) => counts.get(name).map_or(0.0, of),
            None => counts.values().fold(0.0, |sum, count| sum + of(count)),
        };
        let per_step = self.in_loop.as_ref().map(|(counts, steps)| sum(counts, &|it| it.per_step(*steps)));
        (sum(&self.typical, &|it| it.amount), per_step)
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

/// The steps of both loops, if one is longer. A count can be off by one.
pub fn different_steps(sides: [Side<'_>; 2]) -> Option<[u64; 2]> {
    let [old, new] = sides.map(|side| steps(side.typical));
    Some([old?, new?]).filter(|[old, new]| old.abs_diff(*new) > 1)
}

/// Of the side that has more, the call whose part grew most.
fn place(sides: [Side<'_>; 2], counts: [Option<&Count<'_>>; 2], more: usize) -> Option<String> {
    let [ours, theirs] = [more, 1 - more].map(|side| counts[side].map_or(&[][..], |it| &it.sources));
    let growth =
        ours.iter().map(|it| (it.after, it.amount)).chain(theirs.iter().map(|it| (it.after, -it.amount)));
    let (after, _) = largest(growth)?;
    let (stack, _) = largest(ours.iter().filter(|it| it.after == after).map(|it| (it.stack, it.amount)))?;
    sides[more].typical.stack_place(stack)
}

impl Tally {
    /// One for each quantity that all runs have counted.
    pub fn all(sides: [Side<'_>; 2]) -> Vec<Self> {
        let is_counted = |&quantity: &Quantity| {
            sides.iter().flat_map(|side| side.runs).all(|run| run.has_counts_of(quantity))
        };
        Quantity::ALL.into_iter().filter(is_counted).map(|quantity| Self::new(sides, quantity)).collect()
    }

    fn new(sides: [Side<'_>; 2], quantity: Quantity) -> Self {
        let counted = sides.map(|side| Counted::new(side, quantity));
        let names: BTreeSet<_> = counted.iter().flat_map(|side| side.typical.keys()).collect();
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
            let counts = counted.each_ref().map(|side| side.typical.get(name));
            let more = usize::from(amounts.total[1] > amounts.total[0]);
            let short_name = shorten(name);
            changes.push(ChangedRow {
                name: name.clone(),
                short_name,
                amounts,
                place: place(sides, counts, more),
            });
        }
        changes.sort_by_key(|row| std::cmp::Reverse(row.amounts.size_of_change().map(f64::to_bits)));
        Self { quantity, amounts: Amounts::new(&counted, None), changes, varying_rows }
    }
}

/// The view that accounts for most of the change in the peak of a space, in words.
pub fn cause_of_peak<'a>(sides: [Side<'a>; 2], space: &str, has_grown: bool) -> Option<String> {
    let at_peak = |side: Side<'a>| {
        let space = side.typical.profile.spaces.iter().find(|it| it.name == space);
        space.map(|space| side.typical.at_peak(space)).unwrap_or_default()
    };
    let (more, sign) = if has_grown { (1, '+') } else { (0, '-') };
    let [ours, theirs] = [more, 1 - more].map(|side| at_peak(sides[side]));
    let growth = ours.iter().map(|(label, it)| (label, it.0 - theirs.get(label).map_or(0.0, |it| it.0)));
    let (label, bytes) = largest(growth).filter(|it| it.1 > 0.0)?;
    let place = sides[more].typical.stack_place(ours[label].1).map(|place| format!(", allocated {place}"));
    Some(format!("{sign}{} in \"{label}\"{}", crate::units::size(bytes), place.unwrap_or_default()))
}
