//! The host's time between frames: its names, its lines, and what the host did in it.

use crate::Analysis;
use crate::places::{Place, function_in_words, in_words, line_in_words};
use crate::units::ratio;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_profile::usage::{BLOCKED, IN_PYTHON, IN_SYSTEM, PAGE_FAULTS, RUNNING};
use kokkoscope_profile::{Combine, Gap, MetricValues, Node, NodeIndex, Stats};
use std::cmp::Reverse;
use std::hash::Hash;
use std::rc::Rc;

/// Nothing is said of gaps that were sampled for less than both this time and this share of theirs.
const LEAST_SAMPLED: (f64, f64) = (5e6, 0.25);
/// A smaller part of a gap is left out, and one that leaves less than this stands for all of it.
const LEAST_PART: f64 = 0.2;
/// The most that the system takes for one page fault, of a huge page.
pub(crate) const MOST_NS_PER_FAULT: f64 = 500e3;

/// The gaps between the same two lines, wherever they are in the call tree.
pub(crate) struct GapRow<'a> {
    /// The longest of them.
    pub gap: &'a Gap,
    pub host: Stats,
    metrics: MetricValues,
}

/// What the launching thread does in a gap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activity {
    Python,
    Computing,
    Blocked,
    PageFaults,
    SystemCalls,
}

impl Activity {
    fn in_words(self) -> &'static str {
        ["in Python", "running on the CPU", "blocked", "in page faults", "in system calls"][self as usize]
    }
}

impl GapRow<'_> {
    pub fn page_faults(&self) -> u64 {
        PAGE_FAULTS.of(&self.metrics)
    }

    /// Each with its share, the largest first. Empty if that is not known.
    pub fn activities(&self) -> Vec<(Activity, f64)> {
        let [running, system, blocked, python, faults] =
            [&RUNNING, &IN_SYSTEM, &BLOCKED, &IN_PYTHON, &PAGE_FAULTS].map(|it| it.of(&self.metrics) as f64);
        let sampled = running + blocked;
        // The system's time goes to page faults if there are enough of them to explain it.
        let in_system =
            if faults * MOST_NS_PER_FAULT >= system { Activity::PageFaults } else { Activity::SystemCalls };
        let python = python.min(running);
        let system = system.min(running - python);
        let parts = [
            (Activity::Python, python),
            (Activity::Computing, running - python - system),
            (Activity::Blocked, blocked),
            (in_system, system),
        ];
        let mut parts = Vec::from_iter(parts.map(|(activity, ns)| (activity, ratio(ns, sampled))));
        parts.retain(|(_, share)| {
            *share >= LEAST_PART
                && sampled >= LEAST_SAMPLED.0.min(LEAST_SAMPLED.1 * self.host.total_ns as f64)
        });
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        parts
    }

    /// `blocked`, or `~60% blocked, ~40% in page faults`
    fn activities_in_words(&self) -> Option<String> {
        let part =
            |(activity, share): &(Activity, f64)| format!("~{:.0}% {}", 100.0 * share, activity.in_words());
        match self.activities().as_slice() {
            [] => None,
            [(only, share)] if *share > 1.0 - LEAST_PART => Some(only.in_words().into()),
            parts => Some(Vec::from_iter(parts.iter().map(part)).join(", ")),
        }
    }
}

/// One row for each key, the longest first.
pub(crate) fn sum_gaps<'a, K: Hash + Eq>(
    gaps: impl Iterator<Item = &'a Gap>,
    key: impl Fn(&Gap) -> K,
) -> Vec<GapRow<'a>> {
    let mut gaps = Vec::from_iter(gaps);
    gaps.sort_by_key(|gap| Reverse(gap.host.total_ns));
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
    rows.sort_by_key(|row| Reverse(row.host.total_ns));
    rows
}

/// On a host backend the kernels of a graph send no events, but Kokkos fences around them.
fn is_graph_fence(node: &Node) -> bool {
    node.kind == FrameType::Fence && node.name.starts_with("Kokkos::") && node.name.contains("Graph")
}

/// The rows of all gaps of a profile. It holds positions and no references, so that an analysis can keep it.
pub(crate) struct GapRows {
    /// Each with the position of its longest gap.
    rows: Vec<(usize, Stats, MetricValues)>,
    by_key: HashMap<String, usize>,
}

impl<'a> Analysis<'a> {
    fn gap_rows(&self) -> &GapRows {
        self.gap_rows.get_or_init(|| {
            let all = &self.profile.gaps;
            let positions: HashMap<_, _> = all.iter().map(std::ptr::from_ref).zip(0..).collect();
            let rows = sum_gaps(all.iter(), |gap| self.gap_key(gap));
            let by_key = rows.iter().map(|row| self.gap_key(row.gap)).zip(0..).collect();
            let stored = |row: GapRow<'_>| (positions[&std::ptr::from_ref(row.gap)], row.host, row.metrics);
            GapRows { rows: rows.into_iter().map(stored).collect(), by_key }
        })
    }

    fn gap_row(&self, position: usize) -> GapRow<'a> {
        let (longest, host, metrics) = self.gap_rows().rows[position].clone();
        GapRow { gap: &self.profile.gaps[longest], host, metrics }
    }

    /// The longest first.
    pub(crate) fn gaps(&self) -> Vec<GapRow<'a>> {
        (0..self.gap_rows().rows.len()).map(|position| self.gap_row(position)).collect()
    }

    pub(crate) fn row_of_gap(&self, gap: &Gap) -> GapRow<'a> {
        self.gap_row(self.position_of_gap(gap))
    }

    /// That of its row.
    pub(crate) fn position_of_gap(&self, gap: &Gap) -> usize {
        self.gap_rows().by_key[&self.gap_key(gap)]
    }

    /// The same for the gaps of one row.
    pub(crate) fn gap_key(&self, gap: &Gap) -> String {
        if self.gap_places(gap).iter().all(|end| end.as_ref().is_some_and(|it| it.code.line.is_some())) {
            return format!("{} {}", self.gap_title(gap), self.gap_functions(gap).unwrap_or_default());
        }
        format!(
            "{} {:?}",
            self.gap_name(gap),
            [gap.after, gap.before].map(|node| self.tree.node(node?).mpi_place())
        )
    }

    /// The short names of what comes before a gap and after it.
    pub(crate) fn gap_ends(&self, gap: &Gap) -> [String; 2] {
        let name = |node: NodeIndex| {
            let (node, short) = (self.tree.node(node), self.short_name(self.tree.node(node)));
            // Kokkos names its fences `FUNCTION: REASON`.
            let function = short
                .split_once(": ")
                .filter(|it| node.kind == FrameType::Fence && it.0.starts_with("Kokkos::"));
            function.map_or(short.clone(), |it| it.0.into())
        };
        [(gap.after, "start", "earlier"), (gap.before, "end", "later")].map(|(end, edge, when)| match end {
            Some(node) => name(node),
            None if gap.is_cut => format!("{when} work"),
            None => format!("{edge} of {}", gap.region.map_or("the run".into(), name)),
        })
    }

    /// `a → b`, of its neighbours. Unlike its lines, that outlasts an edit of the source.
    pub(crate) fn gap_name(&self, gap: &Gap) -> String {
        self.gap_ends(gap).join(" → ")
    }

    pub(crate) fn gap_places(&self, gap: &Gap) -> [Option<Rc<Place>>; 2] {
        [gap.after_stack, gap.before_stack].map(|stack| self.places.of(stack))
    }

    /// `a.cpp:3 → b.cpp:9`. An end without a line has the name of its neighbour.
    pub(crate) fn gap_title(&self, gap: &Gap) -> String {
        let lines = self.gap_places(gap).map(|place| line_in_words(&place?.code));
        if let [Some(after), Some(before)] = &lines {
            return format!("{after} → {before}");
        }
        Vec::from_iter(lines.into_iter().zip(self.gap_ends(gap)).map(|(line, name)| line.unwrap_or(name)))
            .join(" → ")
    }

    /// `in f`, or `from f to g`. Within one line, it adds the functions of the library that the line calls.
    pub(crate) fn gap_functions(&self, gap: &Gap) -> Option<String> {
        let places = self.gap_places(gap);
        let inner = match &places {
            [Some(after), Some(before)] if after.code == before.code && after.via != before.via => after
                .via
                .as_ref()
                .zip(before.via.as_ref())
                .map(|(after, before)| [after, before].map(in_words)),
            _ => None,
        };
        let inner = match inner {
            Some([after, before]) if after != before => format!(", from {after} to {before}"),
            Some([both, _]) => format!(", via {both}"),
            None => String::new(),
        };
        Some(match places.each_ref().map(|place| function_in_words(&place.as_ref()?.code)) {
            [Some(after), Some(before)] if after == before => format!("in {after}{inner}"),
            [Some(after), Some(before)] => format!("from {after} to {before}"),
            [Some(after), None] => format!("after {after}"),
            [None, before] => format!("before {}", before?),
        })
    }

    pub(crate) fn is_graph_gap(&self, gap: &Gap) -> bool {
        gap.after.is_some_and(|node| is_graph_fence(self.tree.node(node)))
    }

    /// What goes with its title: its functions, and what the host does there.
    pub(crate) fn gap_note(&self, row: &GapRow<'_>) -> Option<String> {
        let graph = self.is_graph_gap(row.gap).then(|| "may hold kernels of a Kokkos::Graph".into());
        let parts = Vec::from_iter(
            self.gap_functions(row.gap).into_iter().chain(graph.or_else(|| row.activities_in_words())),
        );
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
