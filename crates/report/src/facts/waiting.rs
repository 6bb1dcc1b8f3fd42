//! Tells how long the ranks wait for each other in an MPI call, and for which rank.
//!
//! All ranks note the times of the same few calls. The rank that spends least time in a call came last, so its
//! time is the transfer, and the others' excess is waiting.

use crate::facts::order::sort_descending;
use crate::units::ratio;
use kokkoscope_profile::{Node, Profile, RankSet};
use std::collections::BTreeMap;

/// The worst ranks are named until they explain this share of the waiting.
const SHARE_OF_ONE_RANK: f64 = 0.75;
const MOST_RANKS_NAMED: usize = 4;

/// The waiting in one row of MPI calls. Times are means over the ranks.
#[derive(Default)]
pub(crate) struct Waiting {
    pub ns: f64,
    pub transfer_ns: f64,
    /// How much of the waiting each rank has caused by coming last.
    by_rank: BTreeMap<u32, f64>,
}

impl Waiting {
    /// Returns `None` unless several ranks made the same calls.
    pub fn of(node: &Node, profile: &Profile) -> Option<Self> {
        let matched = node.matched.as_ref().filter(|_| !node.name.starts_with("MPI_I"))?;
        let all_ns = profile.mean_ns(node.host.total_ns);
        let transfer_ns = (matched.transfer_ns()? * profile.mean_ns(node.host.calls)).min(all_ns);
        let (ns, mut by_rank) = (all_ns - transfer_ns, BTreeMap::new());
        let sampled_ns = matched.waits().map(|(_, wait)| wait as f64).sum();
        for (rank, wait) in matched.waits() {
            *by_rank.entry(rank).or_default() += ns * ratio(wait as f64, sampled_ns);
        }
        Some(Self { ns, transfer_ns, by_rank })
    }

    pub fn add(&mut self, other: &Self) {
        (self.ns, self.transfer_ns) = (self.ns + other.ns, self.transfer_ns + other.transfer_ns);
        for (&rank, ns) in &other.by_rank {
            *self.by_rank.entry(rank).or_default() += ns;
        }
    }

    /// Lists the ranks that cause most of the waiting, the worst first.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks = Vec::from_iter(self.by_rank.iter().map(|(&rank, &ns)| (rank, ns)));
        sort_descending(&mut ranks, |it| it.1);
        let mut unexplained = SHARE_OF_ONE_RANK * self.ns;
        let mut named = Vec::new();
        for (rank, ns) in ranks {
            if unexplained > 0.0 {
                named.push(rank);
            }
            unexplained -= ns;
        }
        named
    }

    /// Returns text such as `for rank 1`, or `for ranks 0-1 in turn`.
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
