//! One item of advice, and what the rules share.

use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::order::sort_descending;
use crate::units::{percent, size};
use serde::Serialize;

/// A saving must reach both this time and this share to be worth advice.
const LEAST_NS: f64 = 1e6;
const LEAST_SHARE: f64 = 0.01;
pub(super) const MOST_CASES: usize = 3;
/// A GPU waits at most this long for one launch. A longer call on the host is itself waiting for the GPU.
pub(super) const RESTART_NS: f64 = 50e3;

#[derive(Debug, Serialize)]
pub struct Advice<'a> {
    pub rule: &'static str,
    pub title: &'static str,
    /// The most that a fix could save, per rank. It is 0 where the advice is not about time.
    pub at_stake_ns: f64,
    /// The bytes that are wasted per rank. Only advice on traffic has any.
    pub wasted_bytes: f64,
    /// The time at stake or the wasted bytes, as a fraction of what `share_of` names.
    pub share: f64,
    pub share_of: String,
    /// A summary, followed by the largest cases.
    pub evidence: Vec<String>,
    pub remedy: String,
    /// The rows and gaps that the cases name, and the phase whose rows they are.
    #[serde(skip)]
    pub(crate) subjects: (Vec<Subject<'a>>, String),
}

impl Advice<'_> {
    pub(super) fn wasting(self, wasted_bytes: f64, share: f64, share_of: &str) -> Self {
        Self { wasted_bytes, share, share_of: share_of.into(), ..self }
    }

    /// Returns text such as `~1.00 GiB wasted (40.0% of the bytes moved)`.
    pub(crate) fn waste_in_words(&self) -> Option<String> {
        let (bytes, share) = (size(self.wasted_bytes), percent(self.share));
        (self.wasted_bytes > 0.0).then(|| format!("~{bytes} wasted ({share} of the {})", self.share_of))
    }
}

/// One line of evidence.
pub(super) struct Case<'a> {
    pub text: String,
    pub subjects: Vec<Subject<'a>>,
}

impl Case<'_> {
    /// Makes a case of something that has no row. Its location follows the facts, if it is known.
    pub fn plain(facts: String, location: Option<String>) -> Self {
        Self { text: Vec::from_iter([facts].into_iter().chain(location)).join(", "), subjects: Vec::new() }
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn matters(&self, ns: f64) -> bool {
        ns >= LEAST_NS && self.share(ns) >= LEAST_SHARE
    }

    /// Makes a case of a row or gap, with its name before the facts and its location after them.
    pub(super) fn case(&self, subject: Subject<'a>, facts: impl std::fmt::Display) -> Case<'a> {
        let facts = format!("`{}`: {facts}", self.subject_name(&subject));
        Case { subjects: vec![subject], ..Case::plain(facts, self.subject_note(&subject)) }
    }

    pub(super) fn advice(
        &self,
        (rule, title): (&'static str, &'static str),
        at_stake_ns: f64,
        (summary, cases): (String, impl IntoIterator<Item = Case<'a>>),
        remedy: impl Into<String>,
    ) -> Advice<'a> {
        let (texts, subjects): (Vec<_>, Vec<_>) = cases.into_iter().map(|it| (it.text, it.subjects)).unzip();
        let at_stake_ns = at_stake_ns.min(self.host.wall);
        Advice {
            rule,
            title,
            at_stake_ns,
            wasted_bytes: 0.0,
            share: self.share(at_stake_ns),
            share_of: self.phase_name.clone(),
            evidence: [summary].into_iter().chain(texts).collect(),
            remedy: remedy.into(),
            subjects: (subjects.concat(), self.phase_name.clone()),
        }
    }

    /// Returns how often something must happen on a rank to count as part of a loop: in half of the steps, but
    /// between 5 and 100 times.
    pub(super) fn least_repeats(&self) -> f64 {
        self.steady_loop().map_or(100.0, |steady| (steady.steps as f64 / 2.0).clamp(5.0, 100.0))
    }
}

/// Keeps the `MOST_CASES` heaviest cases, the heaviest first.
pub(super) fn largest<T>(mut cases: Vec<T>, weight: impl Fn(&T) -> f64) -> Vec<T> {
    sort_descending(&mut cases, weight);
    cases.truncate(MOST_CASES);
    cases
}
