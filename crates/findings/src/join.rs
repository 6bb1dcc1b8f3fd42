//! Joins the files of several processes, so that a bug which they all have is one finding.

use crate::sanitizer::NOT_CHECKED;
use crate::shortlist::is_zero;
use crate::{File, Finding, Format, Location, Severity, Shortlist, Subject};
use hashbrown::HashMap;
use kokkoscope_callsite::Code;
use kokkoscope_profile::RankSet;
use serde::Serialize;
use std::collections::BTreeMap;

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
    /// By the reason, how many processes the sanitizer should have checked and did not.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub not_checked: BTreeMap<String, u64>,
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

impl Joined {
    /// Joins the ranks of one program. It holds one file at a time, and gives `None` without any.
    pub fn of_ranks<E>(files: impl IntoIterator<Item = Result<File, E>>) -> Result<Option<Self>, E> {
        let (mut all, mut findings, mut left_out) = (None::<Self>, Entries::default(), 0);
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
        let (mut findings, own) = (Entries::default(), std::mem::take(&mut self.list));
        let left_out = own.advice_left_out.saturating_add(other.list.advice_left_out);
        let sum = self.sum(&other);
        for list in [own, other.list] {
            findings
                .add(list.findings, |it| it.places.first().is_some_and(|place| place.code.line.is_some()));
        }
        Self { list: findings.into_shortlist(left_out), ..sum }
    }

    fn of_file(mut file: File) -> Self {
        let ranks = RankSet::one(file.rank);
        file.list.findings.iter_mut().for_each(|finding| finding.ranks = ranks.clone());
        // A program without a DualView is no gap in what the DualView checker was asked for.
        let gap =
            file.nothing_checked.clone().filter(|why| file.format == Format::Sanitizer || why == NOT_CHECKED);
        Self {
            is_of_sanitizer: file.is_of_sanitizer(),
            events: file.events,
            kernels: file.kernels,
            kernels_sampled: file.kernels_sampled,
            suppressed: file.suppressed,
            partial: file.partial.is_some(),
            guard: file.guard,
            nothing_checked: file.nothing_checked,
            not_checked: gap.map(|why| (why, 1)).into_iter().collect(),
            list: file.list,
            ranks,
            mixes_runs: false,
        }
    }

    /// Adds all but the findings.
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
        self.is_of_sanitizer |= other.is_of_sanitizer;
        self.ranks.add(&other.ranks);
        self.mixes_runs |= other.mixes_runs;
        self
    }
}

/// What two processes agree on if they have the same bug. Their sentences and indices differ.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    rule: String,
    severity: Severity,
    subject: Subject,
    label: String,
    /// A place without code is known by its kernel and region.
    places: Vec<(Code, Option<[Option<String>; 2]>)>,
}

impl Key {
    fn of(finding: &Finding) -> Self {
        let place = |it: &Location| {
            (it.code.clone(), (!it.has_code()).then(|| [it.kernel.clone(), it.region.clone()]))
        };
        let Finding { rule, severity, subject, label, places, .. } = finding;
        let places = places.iter().map(place).collect();
        Self { rule: rule.clone(), severity: *severity, subject: *subject, label: label.clone(), places }
    }
}

/// Findings in the order of their first occurrence, each with its consequences.
#[derive(Default)]
struct Entries {
    all: Vec<(Finding, Entries)>,
    /// What one process has told apart stays apart, so a key is numbered within each list.
    positions: HashMap<(Key, usize), usize>,
}

impl Entries {
    fn add(&mut self, findings: Vec<Finding>, may_join: fn(&Finding) -> bool) {
        let mut repeats = HashMap::<Key, usize>::new();
        for mut finding in findings {
            let (consequences, mut position) = (std::mem::take(&mut finding.consequences), self.all.len());
            if may_join(&finding) {
                let key = Key::of(&finding);
                let number = *repeats.entry(key.clone()).and_modify(|number| *number += 1).or_default();
                position = *self.positions.entry((key, number)).or_insert(position);
            }
            match self.all.get_mut(position) {
                Some((first, _)) => count_again(first, &finding),
                None => self.all.push((finding, Self::default())),
            }
            self.all[position].1.add(consequences, may_join);
        }
    }

    fn into_findings(self) -> Vec<Finding> {
        let whole = |(finding, consequences): (_, Self)| Finding {
            consequences: consequences.into_findings(),
            ..finding
        };
        self.all.into_iter().map(whole).collect()
    }

    fn into_shortlist(self, left_out_before: u64) -> Shortlist {
        let list = Shortlist::of(self.into_findings(), 0);
        Shortlist { advice_left_out: list.advice_left_out.saturating_add(left_out_before), ..list }
    }
}

fn count_again(first: &mut Finding, again: &Finding) {
    first.count = first.count.saturating_add(again.count);
    first.ranks.add(&again.ranks);
    if let Some((sum, cost)) = first.cost.as_mut().zip(again.cost) {
        sum.syncs = sum.syncs.saturating_add(cost.syncs);
        sum.bytes = sum.bytes.saturating_add(cost.bytes);
        sum.seconds += cost.seconds;
    }
}
