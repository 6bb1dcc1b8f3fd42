//! One item of advice, and what the rules share.

use crate::Analysis;
use serde::Serialize;

/// Less than this is never worth advice.
const LEAST_NS: f64 = 1e6;
const LEAST_SHARE: f64 = 0.01;
const MOST_CASES: usize = 3;
/// The most that a GPU waits for one launch. A longer call on the host is itself waiting for the GPU.
pub(super) const RESTART_NS: f64 = 50e3;

#[derive(Debug, Serialize)]
pub struct Advice {
    pub rule: &'static str,
    pub title: &'static str,
    /// The most that a fix could save, per rank.
    pub at_stake_ns: f64,
    /// That time as a fraction of `share_of`: the loop, or else what the report is of.
    pub share: f64,
    pub share_of: &'static str,
    /// The finding, and then its largest cases.
    pub evidence: Vec<String>,
    pub remedy: &'static str,
}

impl Analysis<'_> {
    pub(super) fn matters(&self, ns: f64) -> bool {
        ns >= LEAST_NS && self.share(ns) >= LEAST_SHARE
    }

    pub(super) fn advice(
        &self,
        (rule, title): (&'static str, &'static str),
        at_stake_ns: f64,
        evidence: Vec<String>,
        remedy: &'static str,
    ) -> Advice {
        Advice {
            rule,
            title,
            at_stake_ns,
            share: self.share(at_stake_ns),
            share_of: self.whole,
            evidence,
            remedy,
        }
    }

    /// How often something must happen on a rank to count as being in a loop.
    pub(super) fn often(&self) -> f64 {
        self.steady_loop().map_or(100.0, |steady| (steady.steps as f64 / 2.0).clamp(5.0, 100.0))
    }
}

/// The heaviest few.
pub(super) fn largest<T>(mut cases: Vec<T>, weight: impl Fn(&T) -> f64) -> Vec<T> {
    cases.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    cases.truncate(MOST_CASES);
    cases
}

/// The finding, and a line for each case: its facts, and its place if that is known.
pub(super) fn evidence<T>(
    finding: String,
    cases: &[T],
    line: impl Fn(&T) -> (String, Option<String>),
) -> Vec<String> {
    let with_place =
        |(facts, place): (String, Option<String>)| place.map_or(facts.clone(), |it| format!("{facts}, {it}"));
    [finding].into_iter().chain(cases.iter().map(line).map(with_place)).collect()
}
