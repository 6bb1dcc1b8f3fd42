//! Measures what each limit applies to, and finds the line that adds most to it.

use super::limits::{Limit, LimitKind};
use crate::analysis::Analysis;
use crate::analysis::counts::{Count, Quantity, largest, shortener};
use crate::load::Report;
use kokkoscope_common::FrameType;
use std::collections::BTreeSet;

const MOST_NAMES_LISTED: usize = 20;
/// A limit per step allows this much more, because a loop's steps can be miscounted by one. That shows in rows
/// that run only in some steps.
const SLACK_PER_STEP: f64 = 1.001;

/// A part of a measured total, with its label and where that is called.
struct Contribution {
    amount: f64,
    name: String,
    location: Option<String>,
}

pub(super) struct Measured {
    pub(super) total: f64,
    contributions: Vec<Contribution>,
}

type Outcome = Result<Measured, String>;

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
    let part = |(label, (amount, stack))| Contribution {
        amount,
        name: format!("\"{label}\""),
        location: run.stack_location(stack),
    };
    Ok(Measured {
        total: space.peak.bytes as f64,
        contributions: run.at_peak(space).into_iter().map(part).collect(),
    })
}

fn sum(run: &Analysis<'_>, quantity: Quantity, amount_of: impl Fn(&Count<'_>) -> f64) -> Measured {
    let mut measured = Measured { total: 0.0, contributions: Vec::new() };
    let counts = run.counts(quantity);
    let shorten = shortener(counts.keys());
    for (name, count) in counts.iter().filter(|it| it.1.amount > 0.0) {
        measured.total += amount_of(count);
        measured.contributions.extend(count.call_sites.iter().map(|call_site| Contribution {
            amount: amount_of(count) * call_site.amount / count.amount,
            name: shorten(name),
            location: run.stack_location(call_site.stack),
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
    pub(super) fn measure(&self, run: &Analysis<'_>) -> Outcome {
        let has_data = match self.kind {
            LimitKind::Peak { .. } => run.has_memory(),
            _ => !run.profile.source.is_flat() && run.has_counts_of(self.kind.unit()),
        };
        match &self.kind {
            _ if !has_data && run.profile.lacks_allocations => {
                Err("the program has set its own callbacks for allocations, so the tool saw none".into())
            }
            _ if !has_data => {
                Err("the profile has no data for this. `kokkoscope run` with its default tool records it"
                    .into())
            }
            LimitKind::Peak { space } => peak(run, space),
            LimitKind::InRegion(quantity, region) => in_region(run, *quantity, region),
            LimitKind::PerStep(quantity) => {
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
                Ok(sum(run.loop_or_whole(), *quantity, |count| count.per_step(steady.steps)))
            }
        }
    }

    pub(super) fn is_broken_by(&self, total: f64) -> bool {
        // Means over ranks add up with a rounding error.
        total
            > self.most
                * if matches!(self.kind, LimitKind::PerStep(_)) { SLACK_PER_STEP } else { 1.0 + 1e-12 }
    }
}

impl Measured {
    /// Names the line that adds most. Without lines, it names the label that does.
    pub(super) fn culprit(&self, unit: Quantity) -> Option<String> {
        fn origin(part: &Contribution) -> Result<&str, &str> {
            part.location.as_deref().ok_or(&part.name)
        }
        let (top, amount) = largest(self.contributions.iter().map(|part| (origin(part), part.amount)))?;
        let there = || self.contributions.iter().filter(|part| origin(part) == top);
        let (name, _) = largest(there().map(|part| (&part.name, part.amount)))?;
        let others = if there().all(|part| part.name == *name) { "" } else { " and others" };
        let location = top.map(|location| format!(", {location}")).unwrap_or_default();
        Some(format!("{} from {name}{others}{location}", unit.show(amount)))
    }
}
