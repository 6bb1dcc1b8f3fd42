//! Sums the waiting in each row of MPI calls, and finds the work of other ranks that is waited for.
//!
//! The candidates are the kernels, copies and gaps since the MPI call before. The cause is the one in which a
//! late rank most exceeds the mean. Failing that, it is the one whose calls vary most, if the ranks are late in
//! turn.

use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::waiting::Waiting;
use crate::units::{ratio, time};
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, Node, NodeIndex, Stats};
use std::collections::BTreeMap;

/// Work is named as the cause if its differences explain this share of the waiting.
const LEAST_EXPLAINED: f64 = 1.0 / 3.0;
/// A call of this many times the mean is noise of the machine, and no uneven load.
const MOST_OVER_MEAN: f64 = 10.0;
/// Below this share of waiting no cause is guessed, since some frame of any program varies enough to explain
/// it.
const LEAST_SHARE_FOR_A_GUESS: f64 = 0.1;

/// The work that differs between the ranks.
pub(crate) struct WaitingCause<'a> {
    pub subject: Subject<'a>,
    /// These words say how the work differs.
    pub facts: String,
}

/// Whether an MPI call only starts a transfer, or has no more to wait for than its own message.
fn returns_early(node: &Node) -> bool {
    node.name.starts_with("MPI_I") || node.name.starts_with("MPI_Start") || node.name == "MPI_Send"
}

impl<'a> Analysis<'a> {
    /// Returns the waiting by row. A row is absent unless several ranks made the same calls of it.
    pub(crate) fn waiting(&self) -> &BTreeMap<usize, Waiting> {
        self.waiting.get_or_init(|| {
            let mut rows = BTreeMap::<_, Waiting>::new();
            // On a shared core even the rank that comes last waits, for its turn, so no call shows the transfer.
            if self.shared_cores().is_some() {
                return rows;
            }
            for (index, node) in self.nodes() {
                if let Some(waiting) = Waiting::of(node, self.profile) {
                    rows.entry(self.row_of[index as usize]).or_default().add(&waiting);
                }
            }
            rows
        })
    }

    pub(crate) fn all_waiting(&self) -> Waiting {
        let mut all = Waiting::default();
        for waiting in self.waiting().values() {
            all.add(waiting);
        }
        all
    }

    /// Returns text such as `~98% waiting for rank 1`.
    pub(crate) fn waiting_in_words(&self, row: usize) -> Option<String> {
        let waiting = self.waiting().get(&row)?;
        Some(match ratio(waiting.ns, waiting.ns + waiting.transfer_ns) {
            ..0.1 => "transfer, with hardly any waiting".into(),
            share => format!("~{:.0}% waiting {}", 100.0 * share, waiting.for_whom()),
        })
    }

    /// Finds the nodes and gaps that lie between a row's calls and the MPI calls before them.
    fn work_before(&self, row: usize) -> (HashSet<NodeIndex>, Vec<&'a Gap>) {
        // An edge is the start or the end of a node, with `true` for the start.
        let mut ending_at = HashMap::<_, Vec<_>>::new();
        for gap in &self.profile.gaps {
            let edge = gap.before.map(|node| (node, true)).or(gap.region.map(|region| (region, false)));
            ending_at.entry(edge).or_default().push(gap);
        }
        let mut pending: Vec<_> =
            self.nodes().filter(|it| self.row_of[it.0 as usize] == row).map(|it| (it.0, true)).collect();
        let (mut nodes, mut gaps) = (HashSet::new(), Vec::new());
        while let Some(edge) = pending.pop() {
            for gap in ending_at.remove(&Some(edge)).unwrap_or_default() {
                gaps.push(gap);
                match gap.after.map(|index| (index, self.tree.node(index))) {
                    None => pending.extend(gap.region.map(|region| (region, true))),
                    Some((_, node)) if node.kind == FrameType::Mpi && !returns_early(node) => {}
                    Some((index, node)) => {
                        pending.push((index, node.kind != FrameType::Region));
                        if node.kind.is_kernel() || node.kind == FrameType::Copy {
                            nodes.insert(index);
                        }
                    }
                }
            }
        }
        (nodes, gaps)
    }

    /// Returns `None` if no single kernel, copy or gap explains the waiting in this row.
    pub(crate) fn cause_of_waiting(&self, row: usize) -> Option<WaitingCause<'a>> {
        let (waiting, (nodes, gaps)) = (self.waiting().get(&row)?, self.work_before(row));
        let timed =
            self.nodes().filter(|(index, node)| nodes.contains(index) && !self.profile.lacks_times_of(node));
        let of_nodes = timed.map(|(index, node)| (Subject::Row(self.row_of[index as usize]), node.work()));
        let work = Vec::from_iter(of_nodes.chain(gaps.into_iter().map(|gap| (Subject::Gap(gap), &gap.host))));
        let largest = |ns: &dyn Fn(&Stats) -> f64| {
            work.iter()
                .max_by(|a, b| ns(a.1).total_cmp(&ns(b.1)))
                .filter(|it| ns(it.1) >= LEAST_EXPLAINED * waiting.ns)
        };
        let late = waiting.ranks();
        let excess = |stats: &Stats| {
            if late.contains(&self.profile.spread(stats).slowest) { self.excess_ns(stats) } else { 0.0 }
        };
        if let Some(&(subject, stats)) = largest(&excess) {
            return Some(WaitingCause { subject, facts: self.spread_in_words(&subject, stats) });
        }
        // Ranks that take turns have equal totals, and calls of different lengths.
        let variation = |stats: &Stats| {
            self.mean(stats.total_ns.saturating_sub(stats.min_ns.saturating_mul(stats.calls)))
        };
        let takes_turns = |stats: &Stats| {
            let is_noise =
                stats.max_ns as f64 > MOST_OVER_MEAN * ratio(stats.total_ns as f64, stats.calls as f64);
            late.len() > 1
                && self.share(waiting.ns) >= LEAST_SHARE_FOR_A_GUESS
                && stats.max_ns / 2 > stats.min_ns
                && !is_noise
        };
        let &(subject, stats) = largest(&variation).filter(|(_, stats)| takes_turns(stats))?;
        let (least, most) = (time(stats.min_ns as f64), time(stats.max_ns as f64));
        Some(WaitingCause { subject, facts: format!("the likely cause, with calls from {least} to {most}") })
    }
}
