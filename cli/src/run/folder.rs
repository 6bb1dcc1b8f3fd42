//! The folder that a launch writes to.

use kokkoscope_common::Launcher;
use kokkoscope_common::settings::OUTPUT_DIR;
use kokkoscope_report::{Error, Result};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub struct Folder {
    /// The path as the user would write it.
    pub path: PathBuf,
    /// Whether we made the folder for this launch alone.
    is_own: bool,
}

pub fn job_in_file_names(launcher: &Launcher) -> String {
    launcher.job.as_deref().unwrap_or("mpi").replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
}

impl Folder {
    /// Ranks must agree on the default without talking, so their folder is named after the job.
    pub fn make(chosen: Option<&Path>, launcher: Option<&Launcher>) -> Result<Self> {
        let of_job = |launcher| PathBuf::from(format!("kokkoscope-{}", job_in_file_names(launcher)));
        let chosen = chosen.map(Path::to_owned).or_else(|| OUTPUT_DIR.raw().map(PathBuf::from));
        if let Some(path) = chosen.or_else(|| launcher.map(of_job)) {
            tolerate_full_disk(&path, fs::create_dir_all(&path))?;
            return Ok(Self { path, is_own: false });
        }
        let number = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_prefix("kokkoscope-")?.parse::<u32>().ok()
        };
        let mut last =
            fs::read_dir(".").into_iter().flatten().flatten().filter_map(number).max().map_or(0, u64::from);
        loop {
            last += 1;
            let path = PathBuf::from(format!("kokkoscope-{last}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return Ok(Self { is_own: tolerate_full_disk(&path, made)?.is_some(), path }),
            }
        }
    }

    pub fn remove_if_unused(&self) {
        if self.is_own {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// A wrong folder is the user's mistake, and stops the command. A full disk must not keep a job from running.
pub fn tolerate_full_disk<T>(folder: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => Ok(None),
        Err(error) => Err(cannot_write(folder, &error)),
    }
}

pub fn cannot_write(folder: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("cannot write to {}: {error}", folder.display()))
        .line("Choose another folder with --output.")
}
