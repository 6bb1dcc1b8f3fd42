//! The findings of the DualView checker, joined over the ranks.

use crate::Result;
use crate::load::files;
use crate::units::counted;
use kokkoscope_findings::{File, Finding, Severity, Shortlist};
use kokkoscope_profile::RankSet;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What the checker found in a run, the errors first.
#[derive(Debug, Default, Serialize)]
pub struct DualViewCheck {
    pub events: u64,
    pub suppressed: u64,
    pub partial: bool,
    /// Whether plain reads and writes were watched, on every rank.
    pub guard: bool,
    /// Why the lack of findings proves nothing, if that is so on every rank.
    pub nothing_checked: Option<String>,
    #[serde(skip)]
    pub mixes_runs: bool,
    #[serde(flatten)]
    pub list: Shortlist,
}

impl DualViewCheck {
    /// `2 findings in 40 events`
    pub(crate) fn verdict(&self) -> String {
        if let Some(why) = &self.nothing_checked {
            return why.clone();
        }
        let hint = "; set KOKKOSCOPE_DUALVIEW_GUARD=1 to watch plain reads and writes too";
        let unwatched = if self.list.findings.is_empty() && !self.guard { hint } else { "" };
        let suppressed =
            if self.suppressed > 0 { format!(", {} suppressed", self.suppressed) } else { String::new() };
        format!(
            "{} in {}{suppressed}{unwatched}",
            counted(self.list.findings.len() as f64, "finding"),
            counted(self.events as f64, "event")
        )
    }

    pub(crate) fn has_alarms(&self) -> bool {
        self.list.findings.iter().any(|finding| finding.severity != Severity::Advice)
    }

    /// Adds the check of another program. Its findings stay apart, since they are of other code.
    pub(crate) fn and(self, other: Self) -> Self {
        let left_out = self.list.advice_left_out.saturating_add(other.list.advice_left_out);
        let mut list = Shortlist::of([self.list.findings, other.list.findings].concat(), 0);
        list.advice_left_out = list.advice_left_out.saturating_add(left_out);
        Self {
            events: self.events.saturating_add(other.events),
            suppressed: self.suppressed.saturating_add(other.suppressed),
            partial: self.partial || other.partial,
            guard: self.guard && other.guard,
            nothing_checked: self.nothing_checked.and(other.nothing_checked),
            mixes_runs: self.mixes_runs || other.mixes_runs,
            list,
        }
    }

    pub(crate) fn read(paths: &[PathBuf], only_rank: Option<u32>) -> Result<Option<Self>> {
        let (mut check, mut ranks, mut findings) = (None, RankSet::default(), BTreeMap::new());
        let mut left_out = 0;
        for path in paths {
            let body = files::read_as(path, File::read)?;
            if only_rank.is_some_and(|rank| rank != body.rank) {
                continue;
            }
            let check = check.get_or_insert_with(|| Self {
                guard: true,
                nothing_checked: body.nothing_checked.clone(),
                ..Self::default()
            });
            let rank = RankSet::one(body.rank);
            check.events = check.events.saturating_add(body.events);
            check.suppressed = check.suppressed.saturating_add(body.suppressed);
            check.guard &= body.guard;
            check.partial |= body.partial.is_some();
            check.nothing_checked = check.nothing_checked.take().and(body.nothing_checked);
            check.mixes_runs |= ranks.overlaps(&rank);
            ranks.add(&rank);
            left_out = left_out.max(body.list.advice_left_out);
            for finding in body.list.findings {
                // Not by the message, whose sizes and times differ between ranks.
                let places: Vec<_> =
                    finding.places.iter().map(|it| (it.role.clone(), it.description.clone())).collect();
                let key = (
                    finding.severity,
                    [&finding.rule, &finding.label, &finding.fix].map(String::clone),
                    places,
                );
                let (count, cost, first) = (finding.count, finding.cost, findings.len());
                let (_, joined) = findings.entry(key).or_insert((first, Finding { count: 0, ..finding }));
                if let Some((sum, cost)) = joined.cost.as_mut().zip(cost).filter(|_| !joined.ranks.is_empty())
                {
                    sum.bytes = sum.bytes.saturating_add(cost.bytes);
                    (sum.syncs, sum.seconds) =
                        (sum.syncs.saturating_add(cost.syncs), sum.seconds + cost.seconds);
                }
                joined.count = joined.count.saturating_add(count);
                joined.ranks.add(&rank);
            }
        }
        let mut findings = Vec::from_iter(findings.into_values());
        findings.sort_by_key(|(first, _)| *first);
        let mut list = Shortlist::of(findings.into_iter().map(|(_, finding)| finding).collect(), 0);
        list.advice_left_out = list.advice_left_out.saturating_add(left_out);
        Ok(check.map(|check| Self { list, ..check }))
    }
}
