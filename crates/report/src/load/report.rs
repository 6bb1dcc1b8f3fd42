//! All that has been read of one run.

use super::damaged::Damaged;
use super::findings::Findings;
use super::scope::Scope;
use crate::units;
use kokkoscope_findings::{Finding, Severity};
use kokkoscope_profile::{Breakdown, HostTime, Phases, Profile};
use serde::Serialize;
use std::ops::Range;

/// The time of one rank in its loop, or in the whole run if it has no loop.
#[derive(Debug, Serialize)]
pub(crate) struct RankTime {
    pub rank: u32,
    #[serde(flatten)]
    pub host: HostTime,
    pub steps: u64,
    #[serde(skip)]
    pub loop_unix_ns: Option<Range<u64>>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub profile: Profile,
    pub(crate) phases: Option<Phases>,
    pub(crate) ranks: Vec<RankTime>,
    pub(crate) scope: Scope,
    pub(crate) findings: Findings,
    /// What was left out or put together while reading.
    pub notes: Vec<String>,
    pub(crate) damaged: Damaged,
}

impl From<Profile> for Report {
    fn from(profile: Profile) -> Self {
        Self::of(profile, Scope::default())
    }
}

impl Report {
    pub(super) fn of(mut profile: Profile, scope: Scope) -> Self {
        let Breakdown { phases, ranks } = profile.breakdown();
        if let Some(Phases { profiles: [_, of_loop, _], .. }) = phases.as_ref().filter(|_| scope.is_loop) {
            let Profile { stacks, metadata, placements, .. } = profile;
            profile = Profile { stacks, metadata, placements, ..of_loop.clone() };
        }
        let ranks = ranks.into_iter().map(|it| RankTime {
            rank: it.rank,
            host: it.host,
            steps: it.steps,
            loop_unix_ns: it.loop_unix_ns,
        });
        Self { profile, phases, ranks: ranks.collect(), scope, ..Self::default() }
    }

    /// Gives the findings that are errors or warnings.
    pub fn alarms(&self) -> impl Iterator<Item = &Finding> {
        self.findings.shown().flat_map(|found| found.list.alarms_and_advice().0)
    }

    pub fn has_errors(&self) -> bool {
        self.alarms().any(|finding| finding.severity == Severity::Error)
    }

    /// Adds the findings of another program of the same command.
    pub fn add_findings_of(&mut self, other: Self) {
        self.findings = std::mem::take(&mut self.findings).and(other.findings);
    }

    /// Returns when a rank ran its loop, in a report of the loop. A rank without one gets the time of the
    /// others.
    pub(crate) fn loop_unix_ns(&self, rank: u32) -> Range<u64> {
        let own = self.ranks.binary_search_by_key(&rank, |it| it.rank).ok();
        let own = own.and_then(|at| self.ranks[at].loop_unix_ns.clone());
        own.unwrap_or_else(|| self.profile.unix_span())
    }

    /// The files of the C++ tools do not name their run, but the ranks of one end at about the same time.
    pub(super) fn mixed_runs_notice(&self) -> Option<String> {
        let (least, most) = (self.profile.wall.min_ns as f64, self.profile.wall.max_ns as f64);
        (self.profile.source.is_flat() && most > 1.5 * least).then(|| {
            let (least, most) = (units::time(least), units::time(most));
            format!(
                "These files count as ranks, but their runs took from {least} to {most}. Are they of one job?"
            )
        })
    }

    /// Says why nothing is in the scope, if that is so.
    pub(super) fn why_empty(&self) -> Option<String> {
        let span = self.profile.span();
        match &self.scope {
            Scope { window: Some(_), .. } if span.is_empty() => {
                Some(format!("nothing in that time: the run ends after {}", units::time(span.end as f64)))
            }
            Scope { region: Some(name), window, .. } if self.profile.nodes.is_empty() => {
                Some(format!("no region `{name}`{}", if window.is_some() { " in that time" } else { "" }))
            }
            Scope { step: Some(name), .. } if self.phases.is_none() => {
                Some(format!("no kernel, copy or region `{name}` that repeats"))
            }
            Scope { is_loop: true, .. } if self.phases.is_none() => {
                Some(format!("no loop: {}", self.profile.why_no_loop()))
            }
            _ => None,
        }
    }
}
