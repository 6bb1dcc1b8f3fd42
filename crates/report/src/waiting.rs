//! How long the ranks wait for each other in each MPI call, for which rank, and for what work of it.

use crate::Analysis;
use crate::costs::Subject;
use crate::units::{ratio, time};
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, Node, NodeIndex, RankSet, Stats};
use std::collections::BTreeMap;

/// One rank is named if it causes this share of the waiting.
const SHARE_OF_ONE_RANK: f64 = 0.75;
const MOST_RANKS_NAMED: usize = 4;
/// Work is named as the cause if its differences explain this share of the waiting.
const LEAST_EXPLAINED: f64 = 1.0 / 3.0;
/// A call of so many times the mean is a hiccup of the machine, and no uneven load.
const MOST_OVER_MEAN: f64 = 10.0;

/// Of one row of MPI calls. Times are means over the ranks.
#[derive(Default)]
pub(crate) struct Waiting {
    pub ns: f64,
    pub transfer_ns: f64,
    /// How much of it each rank has caused by coming last.
    by_rank: BTreeMap<u32, f64>,
}

/// The work that differs between the ranks.
pub(crate) struct Cause<'a> {
    pub subject: Subject<'a>,
    /// How it differs.
    pub facts: String,
}

/// It only starts a transfer, or has no more to wait for than its own message.
fn returns_early(node: &Node) -> bool {
    node.name.starts_with("MPI_I") || node.name.starts_with("MPI_Start") || node.name == "MPI_Send"
}

impl Waiting {
    pub fn add(&mut self, other: &Self) {
        (self.ns, self.transfer_ns) = (self.ns + other.ns, self.transfer_ns + other.transfer_ns);
        other.by_rank.iter().for_each(|(&rank, ns)| *self.by_rank.entry(rank).or_default() += ns);
    }

    /// Those that cause most of it, the worst first.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks = Vec::from_iter(self.by_rank.iter().map(|(&rank, &ns)| (rank, ns)));
        ranks.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut unexplained = SHARE_OF_ONE_RANK * self.ns;
        let needed = ranks.into_iter().take_while(|(_, ns)| {
            let is_needed = unexplained > 0.0;
            unexplained -= ns;
            is_needed
        });
        needed.map(|(rank, _)| rank).collect()
    }

    /// `for rank 1`, or `for ranks 0-1 in turn`
    pub fn for_whom(&self) -> String {
        match self.ranks().as_slice() {
            [rank] => format!("for rank {rank}"),
            ranks if (2..=MOST_RANKS_NAMED).contains(&ranks.len()) => {
                format!(
                    "for ranks {} in turn",
                    RankSet::from(Vec::from_iter(ranks.iter().map(|&it| (it, it))))
                )
            }
            _ => "for many ranks in turn".into(),
        }
    }
}

impl<'a> Analysis<'a> {
    /// By row. A row is absent unless several ranks made the same calls of it.
    pub(crate) fn waiting(&self) -> &BTreeMap<usize, Waiting> {
        self.waiting.get_or_init(|| {
            let mut rows = BTreeMap::<_, Waiting>::new();
            for (index, node) in self.nodes() {
                if let Some(waiting) = self.waiting_in(node) {
                    rows.entry(self.row_of[index as usize]).or_default().add(&waiting);
                }
            }
            rows
        })
    }

    fn waiting_in(&self, node: &Node) -> Option<Waiting> {
        let matched = node.matched.as_ref().filter(|_| !node.name.starts_with("MPI_I"))?;
        let all_ns = self.mean(node.host.total_ns);
        let transfer_ns = (matched.transfer_ns()? * self.mean(node.host.calls)).min(all_ns);
        let (ns, mut by_rank) = (all_ns - transfer_ns, BTreeMap::new());
        let sampled_ns = matched.waits().map(|(_, wait)| wait as f64).sum();
        for (rank, wait) in matched.waits() {
            *by_rank.entry(rank).or_default() += ns * ratio(wait as f64, sampled_ns);
        }
        Some(Waiting { ns, transfer_ns, by_rank })
    }

    pub(crate) fn all_waiting(&self) -> Waiting {
        let mut all = Waiting::default();
        self.waiting().values().for_each(|waiting| all.add(waiting));
        all
    }

    /// `~98% waiting for rank 1`
    pub(crate) fn waiting_in_words(&self, row: usize) -> Option<String> {
        let waiting = self.waiting().get(&row)?;
        Some(match ratio(waiting.ns, waiting.ns + waiting.transfer_ns) {
            ..0.1 => "transfer, with hardly any waiting".into(),
            share => format!("~{:.0}% waiting {}", 100.0 * share, waiting.for_whom()),
        })
    }

    /// The nodes and gaps that lie between a row's calls and the MPI calls before them.
    fn work_before(&self, row: usize) -> (HashSet<NodeIndex>, Vec<&'a Gap>) {
        // An edge is a node, and whether it is that node's start.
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
                        nodes
                            .extend((node.kind.is_kernel() || node.kind == FrameType::Copy).then_some(index));
                    }
                }
            }
        }
        (nodes, gaps)
    }

    /// `None` if no one kernel, copy or gap explains the waiting in this row.
    pub(crate) fn cause_of_waiting(&self, row: usize) -> Option<Cause<'a>> {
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
        let excess = |stats: &Stats| match self.profile.spread(stats) {
            spread if late.contains(&spread.slowest) => spread.max_ns as f64 - self.mean(stats.total_ns),
            _ => 0.0,
        };
        if let Some(&(subject, stats)) = largest(&excess) {
            let (spread, mean) =
                (self.profile.spread(stats), self.work_time(&subject, self.mean(stats.total_ns)));
            let most = self.work_time(&subject, spread.max_ns as f64);
            return Some(Cause { subject, facts: format!("{most} on rank {}, mean {mean}", spread.slowest) });
        }
        // Ranks that take turns have equal totals, and calls of different lengths.
        let variation = |stats: &Stats| {
            self.mean(stats.total_ns.saturating_sub(stats.min_ns.saturating_mul(stats.calls)))
        };
        let takes_turns = |stats: &Stats| {
            let is_noise =
                stats.max_ns as f64 > MOST_OVER_MEAN * ratio(stats.total_ns as f64, stats.calls as f64);
            late.len() > 1 && stats.max_ns / 2 > stats.min_ns && !is_noise
        };
        let &(subject, stats) = largest(&variation).filter(|(_, stats)| takes_turns(stats))?;
        let (least, most) = (time(stats.min_ns as f64), time(stats.max_ns as f64));
        Some(Cause { subject, facts: format!("the likely cause, with calls from {least} to {most}") })
    }
}
