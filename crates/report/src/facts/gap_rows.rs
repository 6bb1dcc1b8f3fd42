//! Sums gaps into rows, and tells from samples of the thread what the host did in them.

use crate::facts::order::sort_descending;
use crate::units::ratio;
use hashbrown::HashMap;
use kokkoscope_profile::usage::{AFTER_PYTHON, BLOCKED, IN_PYTHON, IN_SYSTEM, PAGE_FAULTS, RUNNING};
use kokkoscope_profile::{Combine, Gap, MetricValues, Stats};
use std::cmp::Reverse;
use std::hash::Hash;

/// Gaps have no activities if they were sampled for less than both this time and this share of their own.
const LEAST_SAMPLED: (f64, f64) = (5e6, 0.25);
/// An activity with a smaller share is left out. One that leaves less than this share stands for the whole gap.
const LEAST_PART: f64 = 0.2;
/// The system takes at most this long for one page fault, which is that of a huge page.
pub(crate) const MOST_NS_PER_FAULT: f64 = 500e3;

/// The gaps between the same two lines, wherever they are in the call tree.
pub(crate) struct GapRow<'a> {
    /// The longest gap of the row.
    pub gap: &'a Gap,
    pub host: Stats,
    metrics: MetricValues,
}

/// What the launching thread does in a gap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HostActivity {
    Python,
    Computing,
    Blocked,
    PageFaults,
    SystemCalls,
}

impl HostActivity {
    fn in_words(self) -> &'static str {
        ["in Python", "running on the CPU", "blocked", "in page faults", "in system calls"][self as usize]
    }
}

impl GapRow<'_> {
    pub fn page_faults(&self) -> u64 {
        PAGE_FAULTS.of(&self.metrics)
    }

    /// Lists the activities with their shares, the largest first. The list is empty if they are not known.
    pub fn activities(&self, is_between_script_lines: bool) -> Vec<(HostActivity, f64)> {
        let [running, system, blocked, python, after_python, faults] =
            [&RUNNING, &IN_SYSTEM, &BLOCKED, &IN_PYTHON, &AFTER_PYTHON, &PAGE_FAULTS]
                .map(|it| it.of(&self.metrics) as f64);
        let sampled = running + blocked;
        // The system's time goes to page faults if there are enough of them to explain it.
        let in_system = if faults * MOST_NS_PER_FAULT >= system {
            HostActivity::PageFaults
        } else {
            HostActivity::SystemCalls
        };
        let python = (python + if is_between_script_lines { after_python } else { 0.0 }).min(running);
        let system = system.min(running - python);
        let parts = [
            (HostActivity::Python, python),
            (HostActivity::Computing, running - python - system),
            (HostActivity::Blocked, blocked),
            (in_system, system),
        ];
        let mut parts = Vec::from_iter(parts.map(|(activity, ns)| (activity, ratio(ns, sampled))));
        parts.retain(|(_, share)| {
            *share >= LEAST_PART
                && sampled >= LEAST_SAMPLED.0.min(LEAST_SAMPLED.1 * self.host.total_ns as f64)
        });
        sort_descending(&mut parts, |it| it.1);
        parts
    }
}

/// Returns text such as `blocked`, or `~60% blocked, ~40% in page faults`.
pub(crate) fn activities_in_words(activities: &[(HostActivity, f64)]) -> Option<String> {
    let part =
        |(activity, share): &(HostActivity, f64)| format!("~{:.0}% {}", 100.0 * share, activity.in_words());
    match activities {
        [] => None,
        [(only, share)] if *share > 1.0 - LEAST_PART => Some(only.in_words().into()),
        parts => Some(Vec::from_iter(parts.iter().map(part)).join(", ")),
    }
}

/// Makes one row for each key, the longest first.
pub(crate) fn sum_gaps<'a, K: Hash + Eq>(
    gaps: impl Iterator<Item = &'a Gap>,
    key: impl Fn(&Gap) -> K,
) -> Vec<GapRow<'a>> {
    let mut gaps = Vec::from_iter(gaps);
    gaps.sort_by_cached_key(|gap| Reverse(gap.host.total_ns));
    let (mut rows, mut positions) = (Vec::new(), HashMap::new());
    for gap in gaps {
        let position = *positions.entry(key(gap)).or_insert_with(|| {
            rows.push(GapRow { gap, host: Stats::default(), metrics: MetricValues::new() });
            rows.len() - 1
        });
        let row = &mut rows[position];
        row.host.add(&gap.host);
        for (name, &value) in &gap.metrics {
            Combine::Sum.add(row.metrics.entry(name.clone()).or_default(), value);
        }
    }
    rows.sort_by_cached_key(|row| Reverse(row.host.total_ns));
    rows
}

/// The rows of all gaps of a profile. It holds positions and no references, so that an analysis can keep it.
pub(crate) struct GapRows {
    /// Each row has the position of its longest gap.
    rows: Vec<(usize, Stats, MetricValues)>,
    by_key: HashMap<String, usize>,
}

impl GapRows {
    pub fn new(all: &[Gap], key: impl Fn(&Gap) -> String) -> Self {
        let positions: HashMap<_, _> = all.iter().map(std::ptr::from_ref).zip(0..).collect();
        let rows = sum_gaps(all.iter(), &key);
        let by_key = rows.iter().map(|row| key(row.gap)).zip(0..).collect();
        let stored = |row: GapRow<'_>| (positions[&std::ptr::from_ref(row.gap)], row.host, row.metrics);
        Self { rows: rows.into_iter().map(stored).collect(), by_key }
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn position(&self, key: &str) -> usize {
        self.by_key[key]
    }

    /// `all` must be the gaps that the rows were made from.
    pub fn row<'a>(&self, position: usize, all: &'a [Gap]) -> GapRow<'a> {
        let (longest, host, metrics) = self.rows[position].clone();
        GapRow { gap: &all[longest], host, metrics }
    }
}
