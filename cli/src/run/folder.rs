//! The folder that a launch writes to.

use kokkoscope_common::Launcher;
use kokkoscope_common::settings::OUTPUT_DIR;
use kokkoscope_report::{Error, Result};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub struct Folder {
    /// As the user would write it.
    pub path: PathBuf,
    /// We made it for this launch alone.
    is_own: bool,
}

impl Folder {
    /// Ranks must agree on the default without talking, so theirs is named after the job.
    pub fn make(chosen: Option<&Path>, launcher: Option<&Launcher>) -> Result<Self> {
        let of_job = |launcher: &Launcher| {
            let job = launcher.job.as_deref().unwrap_or("mpi");
            let job = job.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
            PathBuf::from(format!("kokkoscope-{job}"))
        };
        let chosen = chosen.map(Path::to_owned).or_else(|| OUTPUT_DIR.raw().map(PathBuf::from));
        if let Some(path) = chosen.or_else(|| launcher.map(of_job)) {
            fs::create_dir_all(&path).map_err(|error| cannot_write(&path, &error))?;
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
                Ok(()) => return Ok(Self { path, is_own: true }),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(cannot_write(&path, &error)),
            }
        }
    }

    pub fn remove_if_unused(&self) {
        if self.is_own {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

pub fn cannot_write(folder: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("cannot write to {}: {error}", folder.display()))
        .line("Choose another folder with --output.")
}

/// The file appears whole, or not at all.
pub fn write_page(page: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || {
        let mut builder = tempfile::Builder::new();
        builder.suffix(".tmp").permissions(Permissions::from_mode(0o666));
        let mut draft = builder.tempfile_in(page.with_file_name(""))?;
        fill(&mut draft)?;
        draft.persist(page).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| Error::about(page, format_args!("cannot be written: {error}")))
}
