//! Remarks on the cores and GPUs that a run had. Where ranks or threads crowd each other, no other cause of
//! slowness can be trusted, so a report starts with these.
//!
//! - Cores are shared if threads are bound to fewer cores than they need and wait for them, or if other work
//!   makes them wait.
//! - A GPU is shared if two ranks used only that one.
//! - Cores are idle if a program that computes on the host used at most half of those that it was given.

use crate::analysis::Analysis;
use crate::facts::ranks::union;
use crate::units::{count, counted, percent, ratio, time};
use kokkoscope_profile::{Placement, RankSet};
use std::collections::BTreeMap;

/// Threads that outnumber their cores have lost time if they waited for one for this share of the run.
const LEAST_WAIT_AMONG_OWN: f64 = 0.05;
/// With enough cores, this share of waiting is more than a quiet machine causes.
const LEAST_WAIT_FOR_OTHERS: f64 = 0.2;
/// A shorter run gets no remark on its cores.
const LEAST_WALL_NS: u64 = 100_000_000;

fn ranks_in_words(group: &[&Placement]) -> String {
    let ranks = RankSet::from(Vec::from_iter(group.iter().map(|it| (it.rank, it.rank))));
    format!("{} {ranks}", if group.len() == 1 { "rank" } else { "ranks" })
}

fn threads(group: &[&Placement]) -> u64 {
    group.iter().map(|it| u64::from(it.threads)).sum()
}

fn share_without_core(group: &[&Placement]) -> f64 {
    let wanted = group.iter().map(|it| f64::from(it.threads) * it.wall_ns as f64).sum();
    ratio(group.iter().map(|it| it.core_wait_ns as f64).sum(), wanted).min(1.0)
}

/// Finds the processes of one host that are confined to fewer cores than they have threads, and those cores.
fn crowded<'a>(host: &[&'a Placement]) -> Option<(Vec<&'a Placement>, &'a RankSet)> {
    let masks: BTreeMap<_, _> =
        host.iter().filter(|it| !it.cores.is_empty()).map(|it| (it.cores.to_string(), &it.cores)).collect();
    masks.into_values().find_map(|cores| {
        let confined = Vec::from_iter(host.iter().copied().filter(|it| union([cores, &it.cores]) == *cores));
        (threads(&confined) > cores.count() && share_without_core(&confined) >= LEAST_WAIT_AMONG_OWN)
            .then_some((confined, cores))
    })
}

impl<'a> Analysis<'a> {
    fn hosts(&self) -> Vec<Vec<&'a Placement>> {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        for placement in self.report.profile.placements.iter().filter(|it| it.wall_ns >= LEAST_WALL_NS) {
            hosts.entry(&placement.host).or_default().push(placement);
        }
        hosts.into_values().collect()
    }

    /// Remarks on ranks or threads that are bound to the same cores.
    pub(crate) fn shared_cores(&self) -> Option<String> {
        let (group, cores) = self.hosts().iter().find_map(|host| crowded(host))?;
        let (threads, lost) =
            (counted(threads(&group) as f64, "busy thread"), percent(share_without_core(&group)));
        let who = if self.has_ranks() {
            format!("{} on {}", ranks_in_words(&group), group[0].host)
        } else {
            "the program".into()
        };
        Some(format!(
            "Cores are shared: {who} ran {threads} on {} (number {cores}), and they waited for a core {lost} of the time. \
             Give each thread a core of its own, by the launcher's binding or fewer threads, before you trust these times.",
            counted(cores.count() as f64, "core")
        ))
    }

    fn shared_gpus(&self) -> Option<String> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for placement in self.report.profile.placements.iter().filter(|it| it.gpus.len() == 1) {
            users.entry(&placement.gpus).or_default().push(placement);
        }
        let group = users.into_values().find(|group| group.iter().any(|it| it.rank != group[0].rank))?;
        Some(format!(
            "A GPU is shared by {}, so each also waits for the others' kernels, and counts that time as idle. \
             If that is not meant, give each rank its own, as --kokkos-map-device-id-by=mpi_rank does.",
            ranks_in_words(&group)
        ))
    }

    fn busy_machine(&self) -> Option<String> {
        let lost = self.hosts().iter().map(|host| share_without_core(host)).fold(0.0, f64::max);
        (lost >= LEAST_WAIT_FOR_OTHERS).then(|| {
            format!("Cores are shared: threads waited for a core {} of the time, so other work was using the machine.", percent(lost))
        })
    }

    /// Remarks on unused cores, but only for a program that computes on the host.
    fn idle_cores(&self) -> Option<String> {
        let profile = &self.report.profile;
        let hosts = self.hosts();
        let host = hosts
            .first()
            .filter(|_| !self.has_device_times() && profile.run.ranks.missing(profile.run.size).is_empty())?;
        let is_busy = host.iter().all(|it| it.gpus.is_empty() && it.cpu_ns >= it.wall_ns / 2);
        let threads = threads(host).max(host.len() as u64 * u64::from(profile.run.threads.unwrap_or(1)));
        let cores = union(host.iter().map(|it| &it.cores)).count();
        (is_busy && cores >= 2 * threads).then(|| {
            let more = if profile.run.threads.is_some() {
                "threads or ranks"
            } else {
                "ranks, or the OpenMP backend"
            };
            let threads = counted(threads as f64, "thread");
            format!("Cores are idle: {threads} ran on {cores} cores. To use the others, try more {more}.")
        })
    }

    /// Lists what slows the whole run, whatever its code does.
    pub(crate) fn contention(&self) -> Vec<String> {
        self.shared_cores().or_else(|| self.busy_machine()).into_iter().chain(self.shared_gpus()).collect()
    }

    /// Lists the remarks that a report starts with.
    pub(crate) fn remarks_on_placement(&self) -> Vec<String> {
        let contention = self.contention();
        if contention.is_empty() { Vec::from_iter(self.idle_cores()) } else { contention }
    }

    /// Returns text such as `In the whole run: 2 busy threads on 4 cores, CPU time 3.00 s, 1,200 page faults`.
    pub(crate) fn use_of_cores(&self) -> Option<String> {
        let all = Some(&self.report.profile.placements).filter(|all| !all.is_empty())?;
        let mean =
            |of: fn(&Placement) -> u64| all.iter().map(|it| of(it) as f64).sum::<f64>() / all.len() as f64;
        let (threads, cores) = (
            counted(mean(|it| it.threads.into()), "busy thread"),
            counted(mean(|it| it.cores.count()), "core"),
        );
        let (cpu, faults) = (time(mean(|it| it.cpu_ns)), count(mean(|it| it.page_faults).round()));
        Some(format!("In the whole run: {threads} on {cores}, CPU time {cpu}, {faults} page faults"))
    }
}
