//! Measures what each limit is on, and finds the line that adds most to it.

use super::file::{Limit, Limits, Subject};
use crate::counts::{Count, Quantity, largest, shortener};
use crate::document::{Block, Document};
use crate::terminal::{Table, Tone};
use crate::units::counted;
use crate::{Analysis, Error, Report, Result};
use kokkoscope_common::FrameType;
use std::collections::BTreeSet;

const MOST_NAMES_LISTED: usize = 20;
/// A loop's steps can be miscounted by one, which shows in rows that run only in some.
const SLACK_PER_STEP: f64 = 1.001;

/// An amount, with the label that it is of and where that is called.
struct Part {
    amount: f64,
    name: String,
    place: Option<String>,
}

struct Measured {
    total: f64,
    parts: Vec<Part>,
}

type Outcome = std::result::Result<Measured, String>;

fn lacks(what: &str, name: &str, names: BTreeSet<&str>) -> String {
    let mut listed: Vec<_> = names.iter().copied().take(MOST_NAMES_LISTED).collect();
    listed.extend((names.len() > listed.len()).then_some("..."));
    format!(
        "the run has no {what} `{name}`. It has {}",
        if names.is_empty() { "none".into() } else { listed.join(", ") }
    )
}

fn peak(run: &Analysis<'_>, name: &str) -> Outcome {
    let spaces = &run.profile.spaces;
    let names = || spaces.iter().map(|it| it.name.as_str()).collect();
    let space =
        spaces.iter().find(|it| it.name == name).ok_or_else(|| lacks("memory space", name, names()))?;
    let part = |(label, (amount, stack))| Part {
        amount,
        name: format!("\"{label}\""),
        place: run.stack_place(stack),
    };
    Ok(Measured { total: space.peak.bytes as f64, parts: run.at_peak(space).into_iter().map(part).collect() })
}

fn sum(run: &Analysis<'_>, quantity: Quantity, amount_of: impl Fn(&Count<'_>) -> f64) -> Measured {
    let mut measured = Measured { total: 0.0, parts: Vec::new() };
    let counts = run.counts(quantity);
    let shorten = shortener(counts.keys());
    for (name, count) in counts.iter().filter(|it| it.1.amount > 0.0) {
        measured.total += amount_of(count);
        measured.parts.extend(count.sources.iter().map(|source| Part {
            amount: amount_of(count) * source.amount / count.amount,
            name: shorten(name),
            place: run.stack_place(source.stack),
        }));
    }
    measured
}

fn in_region(run: &Analysis<'_>, quantity: Quantity, region: &str) -> Outcome {
    let inside = Report::from(run.profile.inside(region));
    if inside.profile.nodes.is_empty() {
        let regions = run.rows.iter().filter(|row| row.kind == FrameType::Region);
        return Err(lacks("region", region, regions.map(|row| row.name.as_str()).collect()));
    }
    Ok(sum(&Analysis::new(&inside), quantity, |count| count.amount))
}

impl Limit {
    fn measure(&self, run: &Analysis<'_>) -> Outcome {
        let has_data = match self.subject {
            Subject::Peak { .. } => run.has_memory(),
            _ => !run.profile.source.is_flat() && run.has_counts_of(self.subject.unit()),
        };
        match &self.subject {
            _ if !has_data && run.profile.lacks_allocations => {
                Err("the program has set its own callbacks for allocations, so the tool saw none".into())
            }
            _ if !has_data => {
                Err("the profile has no data for this. `kokkoscope run` with its default tool records it"
                    .into())
            }
            Subject::Peak { space } => peak(run, space),
            Subject::InRegion(quantity, region) => in_region(run, *quantity, region),
            Subject::PerStep(quantity) => {
                let steady = run
                    .steady_loop()
                    .ok_or_else(|| format!("the run has no loop: {}", run.profile.why_no_loop()))?;
                if let Some(ranks) = run.ranks_without_loop() {
                    return Err(format!(
                        "these ranks have no loop: {ranks}. A limit on a region would cover them"
                    ));
                }
                if let candidates @ [_, ..] = run.candidates_for_step().as_slice() {
                    return Err(format!(
                        "it is not clear what a step is. Choose with step = \"NAME\" at the top of the file: {}",
                        candidates.join("; ")
                    ));
                }
                Ok(sum(run.focus(), *quantity, |count| count.per_step(steady.steps)))
            }
        }
    }

    fn is_broken_by(&self, total: f64) -> bool {
        // Means over ranks add up with a rounding error.
        total
            > self.most
                * if matches!(self.subject, Subject::PerStep(_)) { SLACK_PER_STEP } else { 1.0 + 1e-12 }
    }
}

impl Measured {
    /// The line that adds most. Without lines, the label that does.
    fn culprit(&self, unit: Quantity) -> Option<String> {
        fn origin(part: &Part) -> std::result::Result<&str, &str> {
            part.place.as_deref().ok_or(&part.name)
        }
        let (top, amount) = largest(self.parts.iter().map(|part| (origin(part), part.amount)))?;
        let there = || self.parts.iter().filter(|part| origin(part) == top);
        let (name, _) = largest(there().map(|part| (&part.name, part.amount)))?;
        let others = if there().all(|part| part.name == *name) { "" } else { " and others" };
        let place = top.map(|place| format!(", {place}")).unwrap_or_default();
        Some(format!("{} from {name}{others}{place}", unit.show(amount)))
    }
}

impl Limits {
    /// Whether all repeats of a command keep them. The document is of the first that does not, or else the last.
    pub fn check(&self, runs: &[Analysis<'_>]) -> Result<(Document, bool)> {
        let outcomes = runs.iter().map(|run| self.check_one(run)).collect::<Result<Vec<_>>>()?;
        let at = outcomes.iter().position(|(_, passes)| !passes).unwrap_or(runs.len() - 1);
        let (mut document, passes) = outcomes.into_iter().nth(at).expect("there is a run");
        if runs.len() > 1 {
            let text = format!("All {} repeats were checked. This is number {}.", runs.len(), at + 1);
            document.answer.push(Block::Paragraph(Tone::Faint, text));
        }
        Ok((document, passes))
    }

    /// What the run has of each, and whether it keeps them all.
    fn check_one(&self, run: &Analysis<'_>) -> Result<(Document, bool)> {
        if let Some(why) = run.why_incomplete() {
            return Err(Error::new(format_args!("limits cannot be checked on this run. {why}")));
        }
        let (mut table, mut broken) = (Table::new([("run", 0), ("limit", 0), ("", 0)], ""), 0);
        for limit in &self.all {
            let title = limit.subject.title();
            let measured = limit
                .measure(run)
                .map_err(|why| Error::new(format_args!("{}: {title}: {why}", limit.place)))?;
            let (unit, is_broken) = (limit.subject.unit(), limit.is_broken_by(measured.total));
            let mut amounts = [measured.total, limit.most].map(|amount| unit.show(amount));
            if is_broken && amounts[0] == amounts[1] {
                amounts = [measured.total, limit.most].map(|amount| amount.to_string());
            }
            let line = table
                .add(amounts.into_iter().chain([if is_broken { "broken" } else { "kept" }.into()]), &title);
            if is_broken {
                (line.tone, line.note) = (Tone::Bad, measured.culprit(unit));
                broken += 1;
            }
        }
        let steps =
            run.steady_loop().map(|it| format!(", {}", counted(it.steps as f64, "step"))).unwrap_or_default();
        let mut body = vec![Block::Paragraph(Tone::Strong, run.title() + &steps)];
        body.extend(run.steady_loop().map(|it| Block::Paragraph(Tone::Faint, run.what_was_counted(it))));
        body.extend([run.warnings(), run.notices()].concat().into_iter().map(Block::Remark));
        body.extend(run.has_ranks().then(|| {
            Block::Paragraph(
                Tone::Faint,
                "Counts are means per rank. A peak is the highest of any rank.".into(),
            )
        }));
        body.push(Block::Table("Limits".into(), table, 0));
        let tone = if broken > 0 { Tone::Bad } else { Tone::Good };
        let answer = vec![Block::Paragraph(
            tone,
            format!("{broken} of {} broken.", counted(self.all.len() as f64, "limit")),
        )];
        Ok((Document { title: "Kokkoscope check", answer, body }, broken == 0))
    }
}
