//! The findings so far: counted, suppressed, and folded by cause.

pub mod source_text;
pub mod sync_table;

use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_findings::{Causes, Finding, Location, Severity, Suppressions};
use std::sync::Arc;

/// Beyond this many keys, a new finding only adds to the count of the last error.
const MOST_GROUPS: usize = 10_000;

/// Recognizes the repeats of a finding, before the costly work of making one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub check: &'static str,
    /// The address of the faulty instruction, or a hash of several or of a call stack.
    pub code: u64,
    /// The label of the view, if the finding is about one.
    pub label: Option<Arc<str>>,
    /// Tells apart the findings of one instruction, as by the write that made the view stale.
    pub variant: u16,
}

impl Key {
    pub fn new(check: &'static str, code: u64, label: Option<Arc<str>>, variant: u16) -> Self {
        Self { check, code, label, variant }
    }

    /// The key of a finding that has no instruction, and goes by the current call stack.
    pub fn of_call_stack(check: &'static str) -> Self {
        Self::new(check, Stack::here().digest(), None, 0)
    }
}

/// A finding, and its cause keys: texts that it shares with those that have the same cause.
pub type Draft = (Finding, Vec<String>);

#[derive(Default)]
pub struct Reports {
    pub suppressions: Suppressions,
    /// A key has `None` if it turned out to be no finding.
    group_of_key: HashMap<Key, Option<usize>>,
    /// Inlined and unrolled code reaches one line from several instructions.
    group_of_text: HashMap<String, usize>,
    groups: Vec<Group>,
    /// The errors that the program's next kernel may show to be harmless, each with its count. Any other error releases
    /// them first.
    deferred: Vec<(Key, Draft, u64)>,
    errors: Causes,
    last_error: Option<usize>,
    /// The errors with a new cause that have not been printed yet.
    pub unprinted: Vec<Finding>,
    pub has_changed: bool,
}

struct Group {
    finding: Finding,
    cause_keys: Vec<String>,
    is_suppressed: bool,
}

/// Returns a text that identifies the line of a location, or its address where it has no line.
pub fn line_of(location: &Location) -> String {
    format!("{:?}", (&location.code.file, location.code.line, &location.code.address))
}

impl Reports {
    /// Counts a repeat. Returns false if the finding is new, and must be [added](Self::add).
    pub fn count(&mut self, key: &Key) -> bool {
        if let Some((_, _, count)) = self.deferred.iter_mut().find(|(deferred, ..)| deferred == key) {
            *count += 1;
            return true;
        }
        let group = match self.group_of_key.get(key) {
            Some(&group) => group,
            None if self.group_of_key.len() >= MOST_GROUPS && self.last_error.is_some() => self.last_error,
            None => return false,
        };
        if let Some(group) = group {
            self.groups[group].finding.count += 1;
        }
        true
    }

    pub fn is_finding(&self, key: &Key) -> bool {
        self.group_of_key.get(key).is_some_and(Option::is_some)
    }

    /// Adds a new finding. `draft` may read debug information, so it runs on a stack that has room for that.
    pub fn add(&mut self, key: Key, draft: impl FnOnce() -> Option<Draft>) {
        let draft = on_own_stack(draft);
        if draft.as_ref().is_some_and(|(finding, _)| finding.severity == Severity::Error) {
            self.release_deferred(|draft| draft);
        }
        self.insert(key, draft, 1);
    }

    fn insert(&mut self, key: Key, draft: Option<Draft>, count: u64) {
        let group = draft.map(|(finding, cause_keys)| on_own_stack(|| self.group_of(finding, cause_keys)));
        if let Some(group) = group {
            self.groups[group].finding.count += count - 1;
        }
        self.group_of_key.insert(key, group);
    }

    pub fn defer(&mut self, key: Key, draft: Draft) {
        self.deferred.push((key, draft, 1));
    }

    pub fn release_deferred(&mut self, revise: impl Fn(Draft) -> Draft) {
        for (key, draft, count) in std::mem::take(&mut self.deferred) {
            self.insert(key, Some(revise(draft)), count);
        }
    }

    fn group_of(&mut self, mut finding: Finding, cause_keys: Vec<String>) -> usize {
        let lines = Vec::from_iter(finding.locations.iter().take(2).map(line_of));
        let text = format!("{:?}", (&finding.rule, finding.severity, &finding.label, &finding.fix, lines));
        let group = *self.group_of_text.entry(text).or_insert(self.groups.len());
        if let Some(known) = self.groups.get_mut(group) {
            known.finding.count += 1;
            return group;
        }
        let is_suppressed = self.suppressions.hide(&mut finding);
        if !is_suppressed && finding.severity == Severity::Error {
            self.last_error = Some(group);
            if fold(&mut self.errors, &finding, &cause_keys) {
                self.unprinted.push(finding.clone());
            }
        }
        // The file is written anew for each change, so a flood of findings must not change it each time.
        self.has_changed |= group < 32 || group.is_power_of_two();
        self.groups.push(Group { finding, cause_keys, is_suppressed });
        group
    }

    pub fn suppressed(&self) -> u64 {
        self.groups.iter().filter(|it| it.is_suppressed).map(|it| it.finding.count).sum()
    }

    /// Returns the causes with their consequences, errors first.
    pub fn causes(&self) -> Vec<Finding> {
        let mut shown = Vec::from_iter(self.groups.iter().filter(|it| !it.is_suppressed));
        shown.sort_by_key(|it| it.finding.severity);
        let mut causes = Causes::default();
        for group in shown {
            fold(&mut causes, &group.finding, &group.cause_keys);
        }
        causes.into_findings()
    }
}

/// Returns whether the finding has a new cause. Once a DualView has gone wrong its marks clash too, so a discarded
/// update folds under any finding on its view.
fn fold(causes: &mut Causes, finding: &Finding, cause_keys: &[String]) -> bool {
    let offered = [cause_keys, &[format!("view {:?}", finding.label)]].concat();
    let sought = if finding.rule == "discarded-update" { &offered } else { cause_keys };
    causes.add(finding.clone(), sought, offered.clone())
}
