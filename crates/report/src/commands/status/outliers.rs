//! Which ranks to look at first.

use super::groups::{Group, Job, STILL_NS};
use super::rank::Rank;

/// A scheduler or launcher sends these, so they single out a rank only if the others go on.
const FROM_OUTSIDE: [&str; 8] =
    ["SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU"];

pub enum Why {
    Crashed,
    Died,
    Silent,
    /// So many others wait in MPI.
    OthersWait(u64),
    /// So many others are still, at one other place.
    OthersAgree(u64),
    /// It is at work, and so many others are still in the program's own code.
    OthersIdle(u64),
    /// It has left Kokkos, and so many others have not.
    Finished(u64),
    /// It is still, and most others are not.
    OthersMove,
    /// So many others are at one other place, where none has been for long.
    MaybeChance(u64),
}

pub struct Odd<'a> {
    /// The likeliest first.
    pub groups: Vec<&'a Group>,
    pub why: Why,
}

fn count<'a>(groups: impl IntoIterator<Item = &'a &'a Group>) -> u64 {
    groups.into_iter().map(|group| group.ranks.count()).sum()
}

/// By the first rule that singles out at most half of the ranks.
pub fn find(job: &Job) -> Option<Odd<'_>> {
    let (largest, all) = (job.groups.first()?, job.run.ranks.count());
    let least_ns = job.interval_ns.unwrap_or(STILL_NS).min(STILL_NS);
    let is_still = |group: &Group| group.still_ns() >= least_ns;
    let those = |test: &dyn Fn(&Group) -> bool| Vec::from_iter(job.groups.iter().filter(|it| test(it)));
    let has_crashed = |rank: &Rank| {
        rank.cause().is_some_and(|cause| {
            !rank.is_snapshot() && (!FROM_OUTSIDE.contains(&cause) || job.goes_on_without(rank))
        })
    };
    let waiting = count(&those(&|it| it.first().is_in_mpi() && is_still(it)));
    let (agreeing, is_majority) = (largest.ranks.count(), 2 * largest.ranks.count() > all);
    let others = || those(&|it| !std::ptr::eq(it, largest));
    let finished = those(&|it| it.first().partial.is_none());
    let unfinished = all - count(&finished);
    let idle = count(&those(&|it| it.first().is_in_own_code() && is_still(it)));
    let rules = [
        (true, those(&|it| has_crashed(it.first())), Why::Crashed),
        (true, those(&|it| it.is_silent), Why::Silent),
        (true, those(&|it| it.first().has_died), Why::Died),
        (2 * waiting >= all, finished.clone(), Why::OthersWait(waiting)),
        (2 * waiting >= all, those(&|it| !it.first().is_in_mpi()), Why::OthersWait(waiting)),
        (true, finished, Why::Finished(unfinished)),
        (is_majority && is_still(largest), others(), Why::OthersAgree(agreeing)),
        (2 * idle >= all, those(&|it| !it.first().is_in_own_code() && is_still(it)), Why::OthersIdle(idle)),
        (true, those(&|it| it.still_ns() >= STILL_NS), Why::OthersMove),
        (is_majority && job.groups.len() == 2, others(), Why::MaybeChance(agreeing)),
    ];
    let singles_out = |groups: &[&Group]| !groups.is_empty() && 2 * count(groups) <= all;
    let (_, mut groups, why) =
        rules.into_iter().find(|(applies, groups, _)| *applies && singles_out(groups))?;
    groups.sort_by_key(|group| (std::cmp::Reverse(is_still(group)), group.ranks.count()));
    Some(Odd { groups, why })
}
