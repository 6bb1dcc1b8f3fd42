//! Joins the files of several processes, so that a bug which they all have is one finding.

use crate::sanitizer::NOT_CHECKED;
use crate::shortlist::is_zero;
use crate::{File, Finding, Format, Location, Severity, Shortlist, Subject};
use hashbrown::HashMap;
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
    /// By the reason, how many processes the sanitizer should have checked and did not.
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
        // A program without a DualView is no gap in what the DualView checker was asked for.
        let gap =
            file.nothing_checked.clone().filter(|why| file.format == Format::Sanitizer || why == NOT_CHECKED);
        let coverage = Coverage {
            has_kernels: file.kernels > Some(0),
            is_partial: file.partial.is_some(),
            not_checked: gap.clone(),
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
            not_checked: gap.map(|why| (why, 1)).into_iter().collect(),
            unused_suppressions: file.unused_suppressions,
            suppressions_error: file.suppressions_error,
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

/// What two processes agree on if they have the same bug. Their sentences and indices differ, and two tests may
/// reach one faulty line by other calls.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    rule: String,
    severity: Severity,
    subject: Subject,
    label: String,
    accesses: BTreeSet<Access>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Access {
    Line(Option<String>, u32),
    Address(Option<String>),
    KernelAndRegion(Option<String>, Option<String>),
}

impl Key {
    fn of(finding: &Finding) -> Self {
        let access = |it: &Location| match it.code.line {
            Some(line) => Access::Line(it.code.file.clone(), line),
            None if it.has_code() => Access::Address(it.code.address.clone()),
            None => Access::KernelAndRegion(it.kernel.clone(), it.region.clone()),
        };
        let Finding { rule, severity, subject, label, .. } = finding;
        let accesses = finding.accesses().map(access).collect();
        Self { rule: rule.clone(), severity: *severity, subject: *subject, label: label.clone(), accesses }
    }
}

fn has_line(finding: &Finding) -> bool {
    finding.places.first().is_some_and(|place| place.code.line.is_some())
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

    /// What one process found by itself goes under the cause that another has found for it. So does the finding
    /// of another process at the same lines, and that of one faulty line on another view.
    fn fold_known_consequences(&mut self) {
        let (mut cause_of, mut first_at_lines) = (HashMap::new(), HashMap::new());
        for (at, (_, consequences)) in self.all.iter().enumerate() {
            cause_of.extend(consequences.positions.keys().map(|(key, _)| (key.clone(), at)));
        }
        let mut is_folded = vec![false; self.all.len()];
        for at in 0..self.all.len() {
            let finding = &self.all[at].0;
            let key = Key::of(finding);
            let first = *first_at_lines.entry(Key { label: String::new(), ..key.clone() }).or_insert(at);
            let other = &self.all[first].0;
            let is_elsewhere =
                other.origins.is_disjoint(&finding.origins) || !other.ranks.overlaps(&finding.ranks);
            let is_one_line = key.accesses.len() == 1 && other.label != finding.label;
            let is_alike = (is_elsewhere || is_one_line) && has_line(finding) && finding.cost.is_none();
            let mut causes = cause_of.get(&key).copied().into_iter().chain(is_alike.then_some(first));
            let Some(cause) = causes.find(|&cause| cause != at && !is_folded[cause]) else { continue };
            let finding = finding.clone();
            let theirs = std::mem::take(&mut self.all[at].1).into_findings();
            let (cause, consequences) = &mut self.all[cause];
            cause.origins.extend(finding.origins.iter().cloned());
            cause.ranks.add(&finding.ranks);
            consequences.add([finding].into_iter().chain(theirs).collect(), |_| true);
            is_folded[at] = true;
        }
        let mut is_folded = is_folded.into_iter();
        self.all.retain(|_| is_folded.next() != Some(true));
    }

    fn into_shortlist(mut self, left_out_before: u64) -> Shortlist {
        self.fold_known_consequences();
        let list = Shortlist::of(self.into_findings(), 0);
        Shortlist { advice_left_out: list.advice_left_out.saturating_add(left_out_before), ..list }
    }
}

fn count_again(first: &mut Finding, again: &Finding) {
    first.count = first.count.saturating_add(again.count);
    first.ranks.add(&again.ranks);
    first.origins.extend(again.origins.iter().cloned());
    for line in &again.suppressions {
        if !first.suppressions.contains(line) {
            first.suppressions.push(line.clone());
        }
    }
    if let Some((sum, cost)) = first.cost.as_mut().zip(again.cost) {
        sum.syncs = sum.syncs.saturating_add(cost.syncs);
        sum.bytes = sum.bytes.saturating_add(cost.bytes);
        sum.seconds += cost.seconds;
    }
}
