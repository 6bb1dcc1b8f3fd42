//! One start of a program, and which of the runs in its folder it made.

use super::folder::cannot_write;
use kokkoscope_common::settings::LOADED_MARK;
use kokkoscope_common::text::file_name_part;
use kokkoscope_common::{Launcher, process};
use kokkoscope_profile::Run;
use kokkoscope_report::{Inputs, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

const JOB: &str = "KOKKOSCOPE_JOB";

pub struct Launch {
    /// As the user would write it.
    pub folder: PathBuf,
    /// Names the job, unless this process is one of its ranks.
    name: String,
    start_unix_ns: u64,
    /// By the file system's clock, which may be another machine's.
    pub start_in_folder: SystemTime,
    /// Set if this process is one of several ranks: `mpirun kokkoscope run`.
    pub launcher: Option<Launcher>,
    /// A file with a line `+PID` for each tool that has started, and `-PID` for each report.
    pub mark: PathBuf,
}

fn unix_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// Set if this process is one of several ranks.
pub fn launcher_with_peers() -> Option<Launcher> {
    Launcher::detect().filter(Launcher::has_peers)
}

pub fn fresh_name() -> String {
    format!("{}-{}-{:x}", file_name_part(process::host_name().as_bytes()), std::process::id(), unix_ns())
}

impl Launch {
    /// Tells `command` of it.
    pub fn new(
        command: &mut Command,
        folder: &Path,
        name: String,
        launcher: Option<Launcher>,
    ) -> Result<Self> {
        let mark = std::path::absolute(folder)?.join(format!(".{name}-loaded.tmp"));
        let start_in_folder = fs::File::create(&mark)
            .and_then(|file| file.metadata()?.modified())
            .and_then(|now| fs::remove_file(&mark).map(|()| now))
            .map_err(|error| cannot_write(folder, &error))?;
        command.env(LOADED_MARK.name(), &mark);
        if launcher.is_none() {
            command.env(JOB, &name);
        }
        Ok(Self { folder: folder.into(), name, start_unix_ns: unix_ns(), start_in_folder, launcher, mark })
    }

    pub fn inputs(&self) -> Result<Inputs> {
        Inputs::find(std::slice::from_ref(&self.folder))
    }

    /// The numbers of the runs that it made.
    pub fn runs(&self, inputs: &Inputs) -> Vec<usize> {
        let is_ours = |run: &Run| match &self.launcher {
            None => run.job.as_ref().is_some_and(|job| job.starts_with(&self.name)),
            Some(launcher) => {
                let is_our_job = launcher
                    .job
                    .as_ref()
                    .is_none_or(|ours| run.job.as_ref().is_some_and(|job| job.ends_with(ours)));
                is_our_job && run.ranks.first() == 0 && run.end_unix_ns >= self.start_unix_ns
            }
        };
        (1..).zip(&inputs.runs).filter(|(_, files)| is_ours(&files.run)).map(|(number, _)| number).collect()
    }

    pub fn longest_run(&self, inputs: &Inputs) -> Option<usize> {
        self.runs(inputs).into_iter().max_by_key(|number| inputs.runs[number - 1].duration_ns())
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.mark);
    }
}
