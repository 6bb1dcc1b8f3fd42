//! The verdict of a comparison in words, with the rows and lines behind it.

use super::change::{Change, Verdict};
use super::confidence::ConfidenceInterval;
use super::exact::{CountComparison, different_steps};
use super::rows::longest_gap;
use super::totals::{BEFORE_AND_AFTER, LOOP, RUN, WHOLE_COMMAND, WHOLE_RUN};
use super::verdict::Comparison;
use crate::draw::document::Block;
use crate::draw::terminal::Tone;
use crate::facts::order::sort_descending;
use crate::units::{counted, time};

/// The answer lists this many rows that make the change, and as many that work against it.
const MOST_CAUSES: usize = 3;
/// A row that makes less of the change than this does not explain it.
const LEAST_SHARE_OF_CHANGE: f64 = 0.1;

/// Returns text such as `+2.0% to +7.5%`.
pub fn bounds(ConfidenceInterval { low, high }: ConfidenceInterval) -> String {
    if high < 10_000.0 { format!("{low:+.1}% to {high:+.1}%") } else { format!("{low:+.1}% or more") }
}

fn subject(change: &Change) -> &str {
    match change.name.as_str() {
        WHOLE_RUN => "the whole run",
        WHOLE_COMMAND => "the whole command",
        name => name,
    }
}

impl Comparison<'_> {
    pub(super) fn answer(&self, counts: &[CountComparison]) -> Vec<Block> {
        let mut blocks = match self.why_no_verdict() {
            Some(why) => vec![Block::Paragraph(Tone::Warning, format!("There is no verdict on {why}"))],
            None => self
                .verdict(self.headline())
                .into_iter()
                .chain(self.causes())
                .chain(self.gain_elsewhere())
                .collect(),
        };
        blocks.extend(different_steps(&self.sides).and_then(|steps| self.step_times(steps)));
        let mut changed: Vec<_> =
            counts.iter().filter(|it| !it.changes.is_empty()).map(|it| it.quantity.title()).collect();
        let has_new_peak = self.rows.memory.iter().any(|it| it.kind == "space" && it.matters());
        changed.extend(has_new_peak.then_some("peak memory"));
        if !changed.is_empty() {
            blocks.push(Block::Paragraph(
                Tone::Warning,
                format!("These counts have changed: {}.", changed.join(", ")),
            ));
        }
        blocks.extend(self.gate_result());
        blocks
    }

    /// Returns text such as `the loop: +2.0% to +7.5%`.
    pub fn progress(&self) -> Option<String> {
        Some(format!("{}: {}", subject(self.headline()), bounds(self.headline().interval?)))
    }

    fn verdict(&self, change: &Change) -> Option<Block> {
        if !self.has_repeats() {
            let text = "With one run on each side, diff cannot judge noise: any change in time may be chance. \
                        Use `kokkoscope compare`, or store a baseline with `kokkoscope run --repeat 10`.";
            return Some(Block::Paragraph(Tone::Warning, text.into()));
        }
        let (what, percent, within) = (subject(change), change.percent()?.abs(), bounds(change.interval?));
        let (tone, text) = match self.verdict_of(change)? {
            Verdict::Slower => {
                (Tone::Bad, format!("Slower: {what} takes {percent:.1}% more time ({within})."))
            }
            Verdict::Faster => {
                (Tone::Good, format!("Faster: {what} takes {percent:.1}% less time ({within})."))
            }
            Verdict::NoChange => {
                (Tone::Strong, format!("No change: {what} stays within {}% ({within}).", self.tolerance()))
            }
            Verdict::TooNoisy => {
                let remedy = "More runs, longer runs or a quieter machine would narrow that.";
                (Tone::Warning, format!("Too noisy to tell: {what} changes by {within}. {remedy}"))
            }
        };
        Some(Block::Paragraph(tone, text))
    }

    /// Gives the verdict on a row that is faster, if the overall verdict is that another is slower.
    fn gain_elsewhere(&self) -> Option<Block> {
        let is_slower = self.first_that_is(Verdict::Slower).is_some();
        self.verdict(self.first_that_is(Verdict::Faster).filter(|_| is_slower)?)
    }

    /// Lists the rows that make up the headline's change or work against it. If the headline has not changed,
    /// it lists any rows that have.
    fn causes(&self) -> Vec<Block> {
        let has_changed = |it: &Change| self.has_changed(it);
        let whole = Some(self.headline()).filter(|it| has_changed(it)).map(Change::delta);
        let headline = self.headline().name.as_str();
        let is_part = |it: &&Change| match headline {
            WHOLE_COMMAND => it.kind == RUN || it.name == BEFORE_AND_AFTER,
            WHOLE_RUN => it.kind == RUN,
            _ => false,
        };
        let rows =
            || self.rows.totals.iter().filter(is_part).chain(&self.rows.kernels).chain(&self.rows.between);
        // New and vanished rows can cancel out, as those of a renamed kernel and its gaps do.
        let [net_of_frames, net_of_gaps] = [false, true].map(|is_gap| {
            let one_sided = rows().filter(|it| it.percent().is_none() && (it.kind == "gap") == is_gap);
            one_sided.map(Change::delta).sum::<f64>()
        });
        let explains = |it: &&Change| {
            let least = LEAST_SHARE_OF_CHANGE * whole.unwrap_or(it.delta()).abs();
            let net = if it.kind == "gap" { net_of_gaps } else { net_of_frames };
            let is_one_sided = it.percent().is_none();
            match whole {
                _ if it.is_untimed.contains(&true) || (is_one_sided && net.abs() < least) => false,
                Some(_) => it.delta().abs() >= least,
                None => it.matters() && (has_changed(it) || (is_one_sided && self.has_repeats())),
            }
        };
        let mut causes: Vec<_> = rows().filter(explains).collect();
        sort_descending(&mut causes, |it| it.delta().abs());
        let item = |change: &&Change| {
            let caveat = if has_changed(change) || change.percent().is_none() { "" } else { ", not sure" };
            let location = self.location(change).map(|location| format!(", {location}")).unwrap_or_default();
            Block::Item(
                change.short_name.clone(),
                format!("{} ({}{caveat}){location}", change.delta_text(), change.percent_text()),
            )
        };
        let is_slower = whole.is_none_or(|delta| delta > 0.0);
        let (with, against): (Vec<_>, Vec<_>) =
            causes.into_iter().partition(|it| (it.delta() > 0.0) == is_slower);
        [with, against].iter().flat_map(|rows| rows.iter().take(MOST_CAUSES)).map(item).collect()
    }

    fn step_times(&self, steps: [u64; 2]) -> Option<Block> {
        let times = self.total(LOOP)?.values();
        let [old, new] = [0, 1].map(|side| {
            Some(format!(
                "{} of {} (calls of `{}`)",
                counted(steps[side] as f64, "step"),
                time(times[side]? / steps[side] as f64),
                self.sides[side].main().marker(&self.sides[side].main().steady_loop()?.marker)
            ))
        });
        Some(Block::Paragraph(
            Tone::Warning,
            format!("The loops differ in length: {}, and now {}.", old?, new?),
        ))
    }

    fn gate_result(&self) -> Option<Block> {
        let (limit, failures) =
            (self.threshold.filter(|_| self.why_no_verdict().is_none())?.percent, self.failures().count());
        let text = format!("{} above {limit}%.", counted(failures as f64, "regression"));
        Some(match self.possible_regressions().count() {
            _ if failures > 0 => Block::Paragraph(Tone::Bad, text),
            0 => Block::Paragraph(Tone::Good, text),
            rows => {
                let rows = counted(rows as f64, "row");
                Block::Paragraph(Tone::Warning, format!("{text} Noise could hide one in {rows}."))
            }
        })
    }

    /// Says where a row is called in the new program. If the row has shrunk by a quarter, the line that
    /// mattered may be gone, so the old program is asked first.
    pub(super) fn location(&self, change: &Change) -> Option<String> {
        if change.kind == "gap" {
            return longest_gap(&self.sides, change).and_then(|(run, gap)| run.gap_functions(gap));
        }
        let [old, new] = change.values().map(Option::unwrap_or_default);
        let order = if new < 0.75 * old { [0, 1] } else { [1, 0] };
        order.iter().flat_map(|&side| &self.sides[side].typical.runs).find_map(|run| {
            run.row_location(
                run.rows.iter().position(|row| row.kind.name() == change.kind && row.name == change.name)?,
            )
        })
    }
}
