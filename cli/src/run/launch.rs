//! One start of a program, and which of the runs in its folder it made.

use super::folder::{job_in_file_names, tolerate_full_disk};
use kokkoscope_common::settings::LOADED_MARK;
use kokkoscope_common::text::file_name_part;
use kokkoscope_common::{Launcher, process};
use kokkoscope_profile::{JOB, Run};
use kokkoscope_report::{Inputs, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub struct Launch {
    /// The folder as the user would write it.
    pub folder: PathBuf,
    /// The name of the job, unless this process is one of its ranks.
    name: String,
    start_unix_ns: u64,
    /// The launcher, if this process is one of several ranks: `mpirun kokkoscope run`.
    pub launcher: Option<Launcher>,
    pub marks: LoadedMarkPaths,
}

/// Where the [marks](super::loaded_mark) of a launch are.
pub struct LoadedMarkPaths {
    folder: PathBuf,
    launch: String,
}

impl LoadedMarkPaths {
    /// The paths follow from the job's name, so the ranks agree on them without talking.
    pub fn of_job(folder: &Path, launcher: &Launcher) -> Result<Self> {
        Ok(Self { folder: std::path::absolute(folder)?, launch: job_in_file_names(launcher) })
    }

    /// A tool reads the rank from the end of this name.
    pub fn of_rank(&self, rank: u32) -> PathBuf {
        self.folder.join(format!(".{}-loaded.{rank}.tmp", self.launch))
    }
}

fn unix_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// The launcher, if this process is one of several ranks.
pub fn launcher_with_peers() -> Option<Launcher> {
    Launcher::detect().filter(Launcher::has_peers)
}

pub fn fresh_name() -> String {
    format!("{}-{}-{:x}", file_name_part(process::host_name().as_bytes()), std::process::id(), unix_ns())
}

impl Launch {
    /// Prepares a launch, and gives `command` the variables that name it.
    pub fn new(
        command: &mut Command,
        folder: &Path,
        name: String,
        launcher: Option<Launcher>,
    ) -> Result<Self> {
        let marks = match &launcher {
            Some(launcher) => LoadedMarkPaths::of_job(folder, launcher)?,
            None => LoadedMarkPaths { folder: std::path::absolute(folder)?, launch: name.clone() },
        };
        let mark = marks.of_rank(0);
        // This shows a wrong folder before the program starts, and removes the mark of a killed job.
        tolerate_full_disk(folder, fs::File::create(&mark))?;
        let _ = fs::remove_file(&mark);
        command.env(LOADED_MARK.name(), &mark);
        if launcher.is_none() {
            command.env(JOB.name(), &name);
        }
        Ok(Self { folder: folder.into(), name, start_unix_ns: unix_ns(), launcher, marks })
    }

    pub fn age(&self) -> Duration {
        Duration::from_nanos(unix_ns().saturating_sub(self.start_unix_ns))
    }

    pub fn inputs(&self) -> Result<Inputs> {
        Inputs::find(std::slice::from_ref(&self.folder))
    }

    /// The numbers of the runs that this launch made.
    pub fn runs(&self, inputs: &Inputs) -> Vec<usize> {
        let is_ours = |run: &Run| match &self.launcher {
            None => run.job.as_ref().is_some_and(|job| job.starts_with(&self.name)),
            Some(launcher) => {
                let is_our_job = launcher
                    .job
                    .as_ref()
                    .is_none_or(|ours| run.job.as_ref().is_some_and(|job| job.ends_with(ours)));
                is_our_job && run.end_unix_ns >= self.start_unix_ns
            }
        };
        (1..).zip(&inputs.runs).filter(|(_, files)| is_ours(&files.run)).map(|(number, _)| number).collect()
    }

    pub fn longest_run(&self, inputs: &Inputs) -> Option<usize> {
        let runs = self.runs(inputs).into_iter().map(|number| (number, &inputs.runs[number - 1]));
        runs.max_by_key(|(_, files)| (files.has_profiles(), files.duration_ns())).map(|(number, _)| number)
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.marks.of_rank(0));
    }
}
