//! Where a tool's reports, banners and files go.

mod folder;
mod own_file;
mod pace;
mod stream;

pub use pace::Pace;
pub use stream::Stream;

use crate::runtime::entry;
use crate::runtime::stdio::{self, Stdout};
use crate::{Launcher, lock, process, settings, text, warnings};
use folder::Folder;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use stream::Target;

/// Why a report is being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Occasion {
    /// The last Kokkos runtime has finalized.
    Finalize,
    /// The process exits without finalizing Kokkos.
    Exit,
    /// The named signal has arrived, or `MPI_Abort` was called. That will probably end the process.
    Signal(&'static str),
    /// The run goes on.
    Snapshot,
}

impl Occasion {
    /// What cut the report short (`SIGTERM`, `snapshot`), or `None` for a whole run.
    pub fn partial_cause(self) -> Option<&'static str> {
        match self {
            Self::Finalize | Self::Exit => None,
            Self::Signal(name) => Some(name),
            Self::Snapshot => Some("snapshot"),
        }
    }

    /// One line that marks a partial report and names what was open, outermost first.
    pub fn partial_line(self, open_frames: &[String]) -> Option<String> {
        self.partial_cause().map(|cause| text::partial_line(cause, open_frames))
    }

    /// As [`partial_line`](Self::partial_line), for a log, which a signal cuts short but a snapshot does not.
    pub fn partial_log_line(self, open_frames: &[String]) -> Option<String> {
        self.partial_line(open_frames).filter(|_| self != Self::Snapshot)
    }
}

/// A tool's stdout and output folder. Clones are cheap and share both.
///
/// A closed stdout, an unwritable folder or a full disk gives an error, never a signal.
#[derive(Clone)]
pub struct Output {
    tool_name: &'static str,
    folder: Arc<Folder>,
    stdout: Stdout,
    launcher: Option<Arc<Launcher>>,
    quiet: bool,
    occasion: Occasion,
}

impl Output {
    /// The output that the settings ask for. A library that Kokkos does not start as a tool calls this itself.
    #[doc(hidden)]
    pub fn from_environment(tool_name: &'static str) -> Self {
        let launcher = Launcher::detect().filter(|_| !entry::is_worker());
        // The path is resolved now, since the application may change its working directory.
        let path = PathBuf::from(settings::OUTPUT_DIR.raw().unwrap_or_else(|| ".".into()));
        let path = std::path::absolute(&path).unwrap_or(path);
        let stem =
            format!("{}-{}", text::file_name_part(process::host_name().as_bytes()), std::process::id());
        let rank_among_peers = launcher.as_ref().filter(|it| it.has_peers()).map(|it| it.rank);
        let (folder, quiet) =
            (Folder::new(path, stem, rank_among_peers).into(), settings::QUIET.is_on() || entry::is_worker());
        let (stdout, launcher) = (Stdout(None), launcher.map(Arc::new));
        Self { tool_name, folder, stdout, launcher, quiet, occasion: Occasion::Finalize }
    }

    pub(crate) fn captured(tool_name: &'static str, folder: PathBuf) -> Self {
        let (folder, stdout) =
            (Folder::new(folder, "host-1".into(), None).into(), Stdout(Some(Arc::default())));
        Self { tool_name, folder, stdout, launcher: None, quiet: true, occasion: Occasion::Finalize }
    }

    pub(crate) fn take_captured(&self) -> String {
        let bytes = self.stdout.0.as_ref().map(|bytes| std::mem::take(&mut *lock(bytes)));
        text::decode(&bytes.unwrap_or_default()).into_owned()
    }

    pub(crate) fn on(&self, occasion: Occasion) -> Self {
        Self { occasion, ..self.clone() }
    }

    /// Why [`Tool::report`](crate::Tool::report) was called.
    pub fn occasion(&self) -> Occasion {
        self.occasion
    }

    /// The launcher of this process, if it has one.
    pub fn launcher(&self) -> Option<&Launcher> {
        self.launcher.as_deref()
    }

    /// The rank of this process: 0 without a launcher.
    pub fn rank(&self) -> u32 {
        self.launcher().map_or(0, |launcher| launcher.rank)
    }

    /// `HOST-PID`, with which file names start.
    pub fn stem(&self) -> &str {
        &self.folder.stem
    }

    /// Prints a notice on stdout, on rank 0 only, unless the user asked for quiet or this is a snapshot.
    pub fn banner(&self, text: impl Display) {
        if !self.quiet && self.rank() == 0 && self.occasion != Occasion::Snapshot {
            let _ = self.stdout.write(text.to_string().as_bytes());
        }
    }

    /// Prints a report on stdout, whole and in order with the application's own output.
    ///
    /// A partial report gets a first line that says so. Snapshots, and the reports of ranks other
    /// than 0 and of forked workers, go to `HOST-PID.TOOL.txt` instead, because what they print is interleaved.
    pub fn print(&self, report: impl Display) -> io::Result<()> {
        self.print_naming(&[], report)
    }

    /// As [`print`](Self::print), and a partial report names these frames as open.
    pub fn print_naming(&self, open_frames: &[String], report: impl Display) -> io::Result<()> {
        let text = format!("{}{report}", self.occasion.partial_line(open_frames).unwrap_or_default());
        let file_name = self.name_in_place_of_stdout();
        if self.occasion == Occasion::Snapshot || entry::is_worker() {
            return self.write_file(&file_name, |file| file.write_all(text.as_bytes())).map(drop);
        }
        if self.rank() != 0 {
            match self.write_file(&file_name, |file| file.write_all(text.as_bytes())) {
                Ok(_) => return Ok(()),
                Err(error) => warnings::warn_of(&error),
            }
        }
        // The text would use up the file's room, and SIGXFSZ would end the application at its next line.
        if self.folder.has_met_size_limit() && Path::new("/proc/self/fd/1").is_file() {
            return Err(io::Error::other(
                "the report is not printed, since stdout is a file under the same size limit",
            ));
        }
        self.stdout.write(text.as_bytes())?;
        self.folder.remove(&file_name);
        Ok(())
    }

    fn name_in_place_of_stdout(&self) -> String {
        format!("{}.{}.txt", self.stem(), self.tool_name)
    }

    /// A worker puts its stem before a fixed name, so that its parent keeps that name.
    fn own_name(&self, name: &str) -> String {
        if entry::is_worker() && !name.starts_with(self.stem()) {
            let name = Path::new(name).file_name().unwrap_or_default();
            return format!("{}.{}", self.stem(), name.display());
        }
        name.into()
    }

    /// Prints on stderr, in one piece, on any rank.
    pub fn print_stderr(&self, text: impl Display) -> io::Result<()> {
        stdio::write_stderr(text.to_string().as_bytes())
    }

    /// Writes a file in the output folder. It appears whole or not at all, and replaces the one
    /// that this tool wrote under that name before in this process. Any other file of that name
    /// stays, and the new one gets `-run2` before its ending. Returns its path.
    pub fn write_file(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        self.folder.write(&self.own_name(name), fill)
    }

    /// Removes the files that this tool has written.
    pub fn remove_files(&self) {
        self.folder.remove_all();
    }

    /// A log in the output folder, or at `name` if that is an absolute path. Start the name with
    /// the [`stem`](Self::stem) unless the user chose it: a log of any other name replaces an earlier file.
    pub fn file_stream(&self, name: &str) -> Stream {
        Stream::new(Target::NotCreated(Arc::clone(&self.folder), self.own_name(name)))
    }

    /// A log on stdout, on any rank, or in `HOST-PID.TOOL.txt` in a forked worker. Flush whole lines.
    pub fn stdout_stream(&self) -> Stream {
        if entry::is_worker() {
            return self.file_stream(&self.name_in_place_of_stdout());
        }
        Stream::new(Target::Stdout(self.stdout.clone()))
    }
}
