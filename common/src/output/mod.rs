//! Where a tool's reports, banners and files go.

mod folder;
mod stream;
pub(crate) mod sys;

pub use stream::Stream;

use crate::{Launcher, lock, process, settings, text, warnings};
use folder::Folder;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Why a report is being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Occasion {
    /// The last Kokkos runtime has finalized.
    Finalize,
    /// The process exits without finalizing Kokkos.
    Exit,
    /// The named signal has arrived, and will probably end the process.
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

    /// The same line for a log, which a signal cuts short but a snapshot does not.
    pub fn partial_log_line(self, open_frames: &[String]) -> Option<String> {
        self.partial_line(open_frames).filter(|_| self != Self::Snapshot)
    }
}

/// A tool's stdout and output folder. Clones are cheap and share both.
///
/// A closed stdout, an unwritable folder or a full disk gives an error, never a signal.
#[derive(Clone)]
pub struct Output {
    shared: Arc<Shared>,
    occasion: Occasion,
}

struct Shared {
    tool_name: &'static str,
    folder: Folder,
    launcher: Option<Launcher>,
    quiet: bool,
    /// Stands in for stdout in a test.
    captured: Option<Mutex<Vec<u8>>>,
}

impl Output {
    pub(crate) fn from_environment(tool_name: &'static str) -> Self {
        let launcher = Launcher::detect();
        // Resolved now, since the application may change its working directory.
        let path = PathBuf::from(settings::OUTPUT_DIR.raw().unwrap_or_else(|| ".".into()));
        let path = std::path::absolute(&path).unwrap_or(path);
        let stem =
            format!("{}-{}", text::file_name_part(process::host_name().as_bytes()), std::process::id());
        let rank_among_peers = launcher.as_ref().filter(|it| it.has_peers()).map(|it| it.rank);
        let folder = Folder::new(path, stem, rank_among_peers);
        let shared = Shared { tool_name, folder, launcher, quiet: settings::QUIET.is_on(), captured: None };
        Self { shared: Arc::new(shared), occasion: Occasion::Finalize }
    }

    pub(crate) fn captured(tool_name: &'static str, folder: PathBuf) -> Self {
        let folder = Folder::new(folder, "host-1".to_owned(), None);
        let shared =
            Shared { tool_name, folder, launcher: None, quiet: true, captured: Some(Mutex::default()) };
        Self { shared: Arc::new(shared), occasion: Occasion::Finalize }
    }

    pub(crate) fn take_captured(&self) -> String {
        let take = |bytes: &Mutex<_>| std::mem::take(&mut *lock(bytes));
        let bytes: Vec<u8> = self.shared.captured.as_ref().map(take).unwrap_or_default();
        text::decode(&bytes).into_owned()
    }

    pub(crate) fn on(&self, occasion: Occasion) -> Self {
        Self { shared: Arc::clone(&self.shared), occasion }
    }

    /// Why [`Tool::report`](crate::Tool::report) was called.
    pub fn occasion(&self) -> Occasion {
        self.occasion
    }

    /// The launcher of this process, if it has one.
    pub fn launcher(&self) -> Option<&Launcher> {
        self.shared.launcher.as_ref()
    }

    /// The rank of this process: 0 without a launcher.
    pub fn rank(&self) -> u32 {
        self.launcher().map_or(0, |launcher| launcher.rank)
    }

    /// `HOST-PID`, with which file names start.
    pub fn stem(&self) -> &str {
        &self.shared.folder.stem
    }

    /// Prints a notice on stdout, on rank 0 only, unless the user asked for quiet or this is a snapshot.
    pub fn banner(&self, text: impl Display) {
        if !self.shared.quiet && self.rank() == 0 && self.occasion != Occasion::Snapshot {
            let _ = self.write_stdout(text.to_string().as_bytes());
        }
    }

    /// Prints a report on stdout, whole and in order with the application's own output.
    ///
    /// A partial report gets a first line that says so. Snapshots, and the reports of ranks other
    /// than 0, go to `HOST-PID.TOOL.txt` instead, because launchers interleave what ranks print.
    pub fn print(&self, report: impl Display) -> io::Result<()> {
        self.print_naming(&[], report)
    }

    /// As [`print`](Self::print), and a partial report names these frames as open.
    pub fn print_naming(&self, open_frames: &[String], report: impl Display) -> io::Result<()> {
        let text = format!("{}{report}", self.occasion.partial_line(open_frames).unwrap_or_default());
        let file_name = format!("{}.{}.txt", self.stem(), self.shared.tool_name);
        if self.occasion == Occasion::Snapshot {
            return self.write_file(&file_name, |file| file.write_all(text.as_bytes())).map(drop);
        }
        if self.rank() != 0 {
            match self.write_file(&file_name, |file| file.write_all(text.as_bytes())) {
                Ok(_) => return Ok(()),
                Err(error) => warnings::warn_of(&error),
            }
        }
        self.write_stdout(text.as_bytes())?;
        self.shared.folder.remove(&file_name);
        Ok(())
    }

    /// Prints on stderr, in one piece, on any rank.
    pub fn print_stderr(&self, text: impl Display) -> io::Result<()> {
        sys::write_standard(libc::STDERR_FILENO, text.to_string().as_bytes())
    }

    /// Writes a file in the output folder. It appears whole or not at all, and replaces the one
    /// that this tool wrote under that name before. Returns its path.
    pub fn write_file(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        self.shared.folder.write(name, fill)
    }

    /// Removes the files that this tool has written.
    pub fn remove_files(&self) {
        self.shared.folder.remove_all();
    }

    /// A log in the output folder, or at `name` if that is an absolute path.
    pub fn file_stream(&self, name: &str) -> Stream {
        Stream::new(self.clone(), Some(name))
    }

    /// A log on stdout, on any rank. Flush whole lines.
    pub fn stdout_stream(&self) -> Stream {
        Stream::new(self.clone(), None)
    }

    fn write_stdout(&self, bytes: &[u8]) -> io::Result<()> {
        if let Some(captured) = &self.shared.captured {
            return lock(captured).write_all(bytes);
        }
        sys::write_stdout(bytes).map_err(|error| folder::cannot_write("stdout".as_ref(), error))
    }
}
