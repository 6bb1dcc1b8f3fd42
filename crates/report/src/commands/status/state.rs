//! Says in one line whether a job runs, has finished or was killed.

use super::groups::Job;
use super::rank::Rank;
use super::wording::{EXITED, cause_in_words, duration, ranks_in_words};
use kokkoscope_profile::RankSet;
use std::collections::BTreeSet;

pub fn state(job: &Job) -> String {
    let length = duration(job.run.end_unix_ns.saturating_sub(job.run.start_unix_ns));
    let causes: BTreeSet<_> = job.ranks().filter(|it| !it.is_snapshot()).filter_map(Rank::cause).collect();
    let (age, dead) = (duration(job.age_ns), job.ranks_that(|rank| rank.has_died));
    let who = |ranks: &RankSet| match *ranks == job.run.ranks && job.missing.is_empty() {
        true => String::new(),
        false => format!("{} ", ranks_in_words(ranks)),
    };
    if !causes.is_empty() {
        let causes = Vec::from_iter(causes.into_iter().map(cause_in_words)).join(" and ");
        let stopped = job.ranks_that(|rank| rank.partial.is_some() && !rank.is_snapshot());
        let who = if job.is_running() == Some(true) { who(&stopped) } else { String::new() };
        return format!("{who}{causes} after {length}, {age} ago");
    }
    if job.ranks().all(|rank| rank.partial.is_none()) {
        let exited = job.ranks_that(|rank| rank.exited_without_finalize);
        let ending = if !exited.is_empty() {
            format!("{}{EXITED}", who(&exited))
        } else if !job.missing.is_empty() {
            format!("{}finalized Kokkos", who(&job.run.ranks))
        } else {
            "finished".into()
        };
        return format!("{ending} after {length}, {age} ago");
    }
    match job.is_running() {
        Some(true) if !dead.is_empty() => {
            format!("running for {length} without {}, as of {age} ago", ranks_in_words(&dead))
        }
        Some(true) => format!("running for {length}, as of {age} ago"),
        _ if !dead.is_empty() => format!("{}died after {length}: the last snapshot is {age} old", who(&dead)),
        Some(false) => format!("killed or suspended after {length}: the last snapshot is {age} old"),
        None => format!("had run for {length} at its last snapshot, {age} ago"),
    }
}
