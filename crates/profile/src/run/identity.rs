//! Which processes a file is of. The files of one run are matched by these names and times.

use crate::RankSet;
use kokkoscope_common::runtime::is_worker;
use kokkoscope_common::{Launcher, Setting, process};
use serde::{Deserialize, Serialize};

pub const JOB: Setting = Setting::new(
    "KOKKOSCOPE_JOB",
    "a name",
    "Goes into the profile and the findings, to tell runs in one folder apart.",
);

/// The processes of a profile. In a merged one, the names are those of the lowest rank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// A name that the ranks of one launch share, if the launcher or `kokkoscope run` gives one.
    pub job: Option<String>,
    pub program: String,
    pub host: String,
    pub pid: u32,
    pub ranks: RankSet,
    /// How many ranks were launched, if known.
    pub size: Option<u32>,
    /// The most threads that a process ran kernels on, if they ran on the host and it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    pub start_unix_ns: u64,
    pub end_unix_ns: u64,
}

impl Run {
    /// The caller sets the end, when it writes a file.
    pub fn of_this_process(launcher: Option<&Launcher>, start_unix_ns: u64) -> Self {
        let own_job = JOB.raw().map(|name| name.to_string_lossy().into_owned());
        // A name of its own keeps a forked worker from being taken for a rank of its parent's job.
        let worker = is_worker().then(|| format!("worker-{}", std::process::id()));
        let job: Vec<_> = own_job
            .into_iter()
            .chain(worker)
            .chain(launcher.and_then(|launcher| launcher.job.clone()))
            .collect();
        Self {
            job: (!job.is_empty()).then(|| job.join("/")),
            program: std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned(),
            host: process::host_name(),
            pid: std::process::id(),
            ranks: RankSet::one(launcher.map_or(0, |launcher| launcher.rank)),
            size: launcher.and_then(|launcher| launcher.size),
            threads: None,
            start_unix_ns,
            end_unix_ns: start_unix_ns,
        }
    }

    pub fn overlaps_in_time(&self, other: &Self) -> bool {
        self.start_unix_ns <= other.end_unix_ns && other.start_unix_ns <= self.end_unix_ns
    }
}
