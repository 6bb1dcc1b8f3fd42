//! Finds the ranks to look at first. In a stuck job those are the few that differ, and for which the rest wait.

use super::groups::{Job, RankGroup, STILL_NS};
use super::rank::Rank;

/// A scheduler or launcher sends these, so they single out a rank only if the others go on.
const EXTERNAL_SIGNALS: [&str; 8] =
    ["SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU"];

pub enum Reason {
    Crashed,
    Died,
    Silent,
    /// This many other ranks wait in MPI.
    OthersWait(u64),
    /// This many other ranks are still, all in the same frames.
    OthersAgree(u64),
    /// The outliers are still inside a frame, and this many other ranks are still in the program's own code.
    OthersIdle(u64),
    /// The outliers have left Kokkos, and this many other ranks have not.
    Finished(u64),
    /// The outliers are still, and most other ranks are not.
    OthersMove,
    /// This many other ranks are all in other frames, where most have not been for long.
    MaybeChance(u64),
}

pub struct Outliers<'a> {
    /// The likeliest group is first.
    pub groups: Vec<&'a RankGroup>,
    pub reason: Reason,
}

fn count<'a>(groups: impl IntoIterator<Item = &'a &'a RankGroup>) -> u64 {
    groups.into_iter().map(|group| group.ranks.count()).sum()
}

/// Applies the first rule that singles out at most half of the ranks. With a period under `STILL_NS`, the other
/// ranks count as still after one period.
pub fn find(job: &Job) -> Option<Outliers<'_>> {
    let (largest, all) = (job.groups.first()?, job.run.ranks.count());
    let least_ns = job.period_ns.unwrap_or(STILL_NS).min(STILL_NS);
    let is_still = |group: &RankGroup| group.still_ns() >= least_ns;
    let groups_where =
        |test: &dyn Fn(&RankGroup) -> bool| Vec::from_iter(job.groups.iter().filter(|it| test(it)));
    let has_crashed = |rank: &Rank| {
        rank.cause().is_some_and(|cause| {
            !rank.is_snapshot() && (!EXTERNAL_SIGNALS.contains(&cause) || job.goes_on_without(rank))
        })
    };
    let waiting = count(&groups_where(&|it| it.first().is_in_mpi() && is_still(it)));
    let (agreeing, is_majority) = (largest.ranks.count(), 2 * largest.ranks.count() > all);
    let others = || groups_where(&|it| !std::ptr::eq(it, largest));
    let finished = groups_where(&|it| it.first().partial.is_none());
    let unfinished = all - count(&finished);
    let idle = count(&groups_where(&|it| it.first().is_in_own_code() && is_still(it)));
    let rules = [
        (true, groups_where(&|it| has_crashed(it.first())), Reason::Crashed),
        (true, groups_where(&|it| it.is_silent), Reason::Silent),
        (true, groups_where(&|it| it.first().has_died), Reason::Died),
        (2 * waiting >= all, finished.clone(), Reason::OthersWait(waiting)),
        (2 * waiting >= all, groups_where(&|it| !it.first().is_in_mpi()), Reason::OthersWait(waiting)),
        (true, finished, Reason::Finished(unfinished)),
        (is_majority && is_still(largest), others(), Reason::OthersAgree(agreeing)),
        (
            2 * idle >= all,
            groups_where(&|it| !it.first().is_in_own_code() && is_still(it)),
            Reason::OthersIdle(idle),
        ),
        (true, groups_where(&|it| it.still_ns() >= STILL_NS), Reason::OthersMove),
        (is_majority && job.groups.len() == 2, others(), Reason::MaybeChance(agreeing)),
    ];
    let singles_out = |groups: &[&RankGroup]| !groups.is_empty() && 2 * count(groups) <= all;
    let (_, mut groups, reason) =
        rules.into_iter().find(|(applies, groups, _)| *applies && singles_out(groups))?;
    groups.sort_by_cached_key(|group| (std::cmp::Reverse(is_still(group)), group.ranks.count()));
    Some(Outliers { groups, reason })
}
