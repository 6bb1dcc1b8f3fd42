//! Joins the files of several processes, so that a bug which they all have is one finding.

mod findings;

use crate::sanitizer::NOT_CHECKED;
use crate::shortlist::is_zero;
use crate::{File, Format, Shortlist};
use findings::{JoinedFindings, has_line};
use kokkoscope_profile::RankSet;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// What the processes of a run or a command have found, the errors first.
#[derive(Debug, Serialize)]
pub struct Joined {
    pub events: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub kernels: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub kernels_sampled: u64,
    pub suppressed: u64,
    pub partial: bool,
    /// Whether plain reads and writes were watched, in every process.
    pub guard: bool,
    /// Why the lack of findings proves nothing, if that is so in every process.
    pub nothing_checked: Option<String>,
    /// For each reason, how many processes the sanitizer should have checked and did not.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub not_checked: BTreeMap<String, u64>,
    /// The lines of the suppressions file that hid nothing in any process.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused_suppressions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suppressions_error: Option<String>,
    /// What is known of each test or command.
    #[serde(skip)]
    pub origins: BTreeMap<String, Coverage>,
    #[serde(flatten)]
    pub list: Shortlist,
    #[serde(skip)]
    pub is_of_sanitizer: bool,
    #[serde(skip)]
    pub ranks: RankSet,
    /// Several files were of one rank.
    #[serde(skip)]
    pub mixes_runs: bool,
}

/// How far the processes of one test or command were checked.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub has_kernels: bool,
    /// A process did not reach its final report.
    pub is_partial: bool,
    /// Why the sanitizer did not check a process.
    pub not_checked: Option<String>,
}

impl Joined {
    /// Joins the ranks of one program. Only one file is in memory at a time. Returns `None` without any file.
    pub fn of_ranks<E>(files: impl IntoIterator<Item = Result<File, E>>) -> Result<Option<Self>, E> {
        let (mut all, mut findings, mut left_out) = (None::<Self>, JoinedFindings::default(), 0);
        for file in files {
            let mut one = Self::of_file(file?);
            left_out = left_out.max(one.list.advice_left_out);
            findings.add(std::mem::take(&mut one.list.findings), |_| true);
            all = Some(match all {
                Some(all) => {
                    Self { mixes_runs: all.mixes_runs || all.ranks.overlaps(&one.ranks), ..all.sum(&one) }
                }
                None => one,
            });
        }
        Ok(all.map(|all| Self { list: findings.into_shortlist(left_out), ..all }))
    }

    /// Adds another program. Only a line of source shows that two programs have the same bug.
    pub fn and(mut self, other: Self) -> Self {
        let (mut findings, own) = (JoinedFindings::default(), std::mem::take(&mut self.list));
        let left_out = own.advice_left_out.saturating_add(other.list.advice_left_out);
        let sum = self.sum(&other);
        for list in [own, other.list] {
            findings.add(list.findings, has_line);
        }
        Self { list: findings.into_shortlist(left_out), ..sum }
    }

    fn of_file(mut file: File) -> Self {
        let ranks = RankSet::one(file.rank);
        let origin = file.origin.take().or(file.run.as_ref().map(|run| run.program.clone()));
        for finding in &mut file.list.findings {
            (finding.ranks, finding.origins) = (ranks.clone(), BTreeSet::from_iter(origin.clone()));
        }
        // For the DualView checker, a program without a DualView does not count as unchecked.
        let not_checked =
            file.nothing_checked.clone().filter(|why| file.format == Format::Sanitizer || why == NOT_CHECKED);
        let coverage = Coverage {
            has_kernels: file.kernels > Some(0),
            is_partial: file.partial.is_some(),
            not_checked: not_checked.clone(),
        };
        Self {
            origins: [(origin.unwrap_or_else(|| "a process".into()), coverage)].into(),
            is_of_sanitizer: file.is_of_sanitizer(),
            events: file.events,
            kernels: file.kernels.unwrap_or(0),
            kernels_sampled: file.kernels_sampled,
            suppressed: file.suppressed,
            partial: file.partial.is_some(),
            guard: file.guard,
            nothing_checked: file.nothing_checked,
            not_checked: not_checked.map(|why| (why, 1)).into_iter().collect(),
            unused_suppressions: file.unused_suppressions,
            suppressions_error: file.suppressions_error,
            list: file.list,
            ranks,
            mixes_runs: false,
        }
    }

    /// Adds everything but the findings.
    fn sum(mut self, other: &Self) -> Self {
        self.events = self.events.saturating_add(other.events);
        self.kernels = self.kernels.saturating_add(other.kernels);
        self.kernels_sampled = self.kernels_sampled.saturating_add(other.kernels_sampled);
        self.suppressed = self.suppressed.saturating_add(other.suppressed);
        self.partial |= other.partial;
        self.guard &= other.guard;
        self.nothing_checked = self.nothing_checked.and(other.nothing_checked.clone());
        for (why, processes) in &other.not_checked {
            *self.not_checked.entry(why.clone()).or_default() += processes;
        }
        let unused = hashbrown::HashSet::<_>::from_iter(&other.unused_suppressions);
        self.unused_suppressions.retain(|line| unused.contains(line));
        self.suppressions_error = self.suppressions_error.or(other.suppressions_error.clone());
        for (origin, theirs) in &other.origins {
            let own = self.origins.entry(origin.clone()).or_default();
            own.has_kernels |= theirs.has_kernels;
            own.is_partial |= theirs.is_partial;
            own.not_checked = own.not_checked.take().or(theirs.not_checked.clone());
        }
        self.is_of_sanitizer |= other.is_of_sanitizer;
        self.ranks.add(&other.ranks);
        self.mixes_runs |= other.mixes_runs;
        self
    }
}
