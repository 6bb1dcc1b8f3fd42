//! Groups the ranks that are in the same frames and the same state.

use super::rank::Rank;
use crate::facts::ranks::union;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{RankSet, Run};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A snapshot may come this late beyond twice its period: it takes time, and the nodes' clocks differ.
const SLACK_NS: u64 = 5_000_000_000;

/// A rank that has sent no event for this long is *still*, and may be stuck.
pub const STILL_NS: u64 = 1_000_000_000;

pub struct Job {
    pub run: Run,
    /// The largest group is first.
    pub groups: Vec<RankGroup>,
    pub missing: RankSet,
    pub period_ns: Option<u64>,
    /// The age of the newest file.
    pub age_ns: u64,
}

pub struct RankGroup {
    pub ranks: RankSet,
    /// The rank that has been still for longest is first.
    pub members: Vec<Rank>,
    /// The snapshots of these ranks have stopped, while those of others went on.
    pub is_silent: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    is_silent: bool,
    has_died: bool,
    has_exited: bool,
    /// Ranks that pass through a frame are not grouped with one that is stuck there.
    is_still: bool,
    cause: Option<String>,
    /// The open frames, with their kinds if the file has those.
    frames: Vec<(Option<FrameType>, String)>,
    after: Option<String>,
}

impl GroupKey {
    fn of(rank: &Rank, is_silent: bool) -> Self {
        let frames = match (rank.activity(), &rank.partial) {
            (Some(activity), _) => {
                activity.frames.iter().map(|it| (Some(it.kind), it.name.clone())).collect()
            }
            (None, partial) => {
                partial.iter().flat_map(|it| &it.open).map(|name| (None, name.clone())).collect()
            }
        };
        let after = rank.activity().and_then(|it| Some(it.after.as_ref()?.name.clone()));
        Self {
            is_silent,
            has_died: rank.has_died,
            has_exited: rank.exited_without_finalize,
            is_still: rank.still_ns() >= STILL_NS,
            cause: rank.cause().map(String::from),
            frames,
            after,
        }
    }
}

fn is_overdue(age_ns: u64, period_ns: Option<u64>) -> bool {
    period_ns.is_some_and(|period| age_ns > period.saturating_mul(2).saturating_add(SLACK_NS))
}

impl Job {
    pub fn new(mut run: Run, ranks: Vec<Rank>, now_ns: u64) -> Self {
        run.ranks = union(ranks.iter().map(|rank| &rank.run.ranks));
        let newest_ns = ranks.iter().map(|rank| rank.run.end_unix_ns).max().unwrap_or(0);
        let period_ns = ranks.iter().filter_map(|rank| rank.partial.as_ref()?.interval_ns).max();
        let mut by_key = BTreeMap::<_, Vec<Rank>>::new();
        for rank in ranks {
            let is_silent = rank.is_snapshot()
                && !rank.has_died
                && is_overdue(newest_ns - rank.run.end_unix_ns, period_ns);
            by_key.entry(GroupKey::of(&rank, is_silent)).or_default().push(rank);
        }
        let group = |(key, mut members): (GroupKey, Vec<Rank>)| {
            members.sort_by_cached_key(Rank::number);
            let ranks = union(members.iter().map(|rank| &rank.run.ranks));
            members.sort_by_cached_key(|rank| Reverse(rank.still_ns()));
            RankGroup { ranks, members, is_silent: key.is_silent }
        };
        let mut groups: Vec<_> = by_key.into_iter().map(group).collect();
        groups.sort_by_cached_key(|group| (Reverse(group.ranks.count()), group.ranks.first()));
        let (missing, age_ns) = (run.ranks.missing(run.size), now_ns.saturating_sub(newest_ns));
        Self { run, groups, missing, period_ns, age_ns }
    }

    pub fn ranks(&self) -> impl Iterator<Item = &Rank> {
        self.groups.iter().flat_map(|group| &group.members)
    }

    pub fn ranks_that(&self, test: impl Fn(&Rank) -> bool) -> RankSet {
        union(self.ranks().filter(|rank| test(rank)).map(|rank| &rank.run.ranks))
    }

    /// Whether other ranks wrote snapshots well after the last file of this one.
    pub fn goes_on_without(&self, rank: &Rank) -> bool {
        let later_ns = rank.run.end_unix_ns.saturating_add(SLACK_NS);
        self.ranks().any(|other| other.is_snapshot() && other.run.end_unix_ns > later_ns)
    }

    /// Whether the group's last snapshots say what its ranks are doing now.
    pub fn is_current(&self, group: &RankGroup) -> bool {
        group.writes_snapshots() && self.is_running() == Some(true)
    }

    /// Whether snapshots still come. Returns `None` if the files do not give their period.
    pub fn is_running(&self) -> Option<bool> {
        let has_snapshots = self.groups.iter().any(RankGroup::writes_snapshots);
        if has_snapshots { self.period_ns.map(|it| !is_overdue(self.age_ns, Some(it))) } else { Some(false) }
    }
}

impl RankGroup {
    pub fn first(&self) -> &Rank {
        &self.members[0]
    }

    fn writes_snapshots(&self) -> bool {
        self.first().is_snapshot() && !self.is_silent && !self.first().has_died
    }

    /// Returns how long the group's median rank has sent no event.
    pub fn still_ns(&self) -> u64 {
        self.members[self.members.len() / 2].still_ns()
    }
}
