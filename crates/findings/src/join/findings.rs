//! Which findings of different processes are the same bug.

use crate::{Finding, Location, Severity, Shortlist, Subject};
use hashbrown::HashMap;
use std::collections::BTreeSet;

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

pub fn has_line(finding: &Finding) -> bool {
    finding.locations.first().is_some_and(|location| location.code.line.is_some())
}

/// Findings in the order of their first occurrence, each with its consequences.
#[derive(Default)]
pub struct JoinedFindings {
    all: Vec<(Finding, JoinedFindings)>,
    /// What one process has told apart stays apart, so a key is numbered within each list.
    positions: HashMap<(Key, usize), usize>,
}

impl JoinedFindings {
    pub fn add(&mut self, findings: Vec<Finding>, may_join: fn(&Finding) -> bool) {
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

    /// A finding that one process has as a cause is folded if another process has it as a consequence. A finding is
    /// also folded under an earlier one at the same lines, if that is another process's, or is the same single line
    /// on another view.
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

    pub fn into_shortlist(mut self, left_out_before: u64) -> Shortlist {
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
