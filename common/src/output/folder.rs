//! The folder that a tool's files go to.

use super::own_file::OwnFile;
use crate::runtime::stdio;
use crate::{lock, warnings};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) struct Folder {
    path: PathBuf,
    /// `HOST-PID`
    pub stem: String,
    /// This process's rank, if other ranks may write here too.
    rank_among_peers: Option<u32>,
    /// The files of this tool, by the name that it asked for.
    claimed: Mutex<HashMap<String, PathBuf>>,
    has_met_size_limit: AtomicBool,
}

impl Folder {
    pub fn new(path: PathBuf, stem: String, rank_among_peers: Option<u32>) -> Self {
        Self { path, stem, rank_among_peers, claimed: Mutex::default(), has_met_size_limit: false.into() }
    }

    /// Whether a file was too large for `ulimit -f`.
    pub fn has_met_size_limit(&self) -> bool {
        self.has_met_size_limit.load(Relaxed)
    }

    /// Chooses a path that no other file has. Even a name with the stem may exist: ranks in containers can
    /// share host name and process id, and `exec` keeps both. `take` fails on a file that exists.
    fn claim(&self, name: &str, take: impl Fn(&Path) -> io::Result<()>) -> PathBuf {
        let mut claimed = lock(&self.claimed);
        let path = claimed.entry(name.to_owned()).or_insert_with(|| {
            let has_stem = name.starts_with(&self.stem);
            let (start, ending) = name.split_at(if has_stem { self.stem.len() } else { end_of_base(name) });
            let of_rank = self.rank_among_peers.filter(|_| has_stem).map(|rank| format!("-rank{rank}"));
            let infixes = [String::new()].into_iter().chain(of_rank).chain((2..).map(|n| format!("-run{n}")));
            let mut paths = infixes.map(|infix| self.path.join(format!("{start}{infix}{ending}")));
            let is_taken =
                |path: &Path| take(path).is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists);
            let path = paths.find(|path| !path.exists() && !is_taken(path)).unwrap_or_default();
            // A script that knows the fixed name would read the earlier file.
            if !has_stem && path != self.path.join(name) && self.rank_among_peers.unwrap_or(0) == 0 {
                warnings::once(format!("{name} exists and is kept; this run writes {}", path.display()));
            }
            path
        });
        path.clone()
    }

    /// Opens a file that is written bit by bit. A name without the stem is the user's choice, which may
    /// be a pipe or a device, and is opened as a shell opens it for `>`.
    pub fn create(&self, name: &str) -> io::Result<(PathBuf, OwnFile)> {
        let mut path = self.path.join(name);
        fs::create_dir_all(&self.path).map_err(|error| cannot_write(&path, error))?;
        if name.starts_with(&self.stem) {
            path = self.claim(name, |path| File::create_new(path).map(drop));
        }
        let file = OwnFile::open(&path, true).map_err(|error| cannot_write(&path, error))?;
        Ok((path, file))
    }

    /// Writes a file that appears whole or not at all.
    pub fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let rank = self.rank_among_peers.unwrap_or(0);
        let draft = self.path.join(format!(".{}-{rank}-{:x}.tmp", self.stem, crate::clock::ticks()));
        let written = stdio::without_fatal_signals(|| {
            let own = OwnFile::open(&draft, true)?;
            let mut file = BufWriter::with_capacity(1 << 16, &*own.file);
            fill(&mut file)?;
            file.flush()?;
            let path = self.claim(name, |path| fs::hard_link(&draft, path));
            fs::rename(&draft, &path).map(|()| path)
        });
        let _ = fs::remove_file(&draft);
        if written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::FileTooLarge) {
            self.has_met_size_limit.store(true, Relaxed);
        }
        written.map_err(|error| cannot_write(&self.path.join(name), error))
    }

    pub fn remove_all(&self) {
        for path in std::mem::take(&mut *lock(&self.claimed)).into_values() {
            let _ = fs::remove_file(path);
        }
    }

    pub fn remove(&self, name: &str) {
        let path = lock(&self.claimed).remove(name);
        if let Some(path) = path {
            let _ = fs::remove_file(path);
        }
    }
}

/// Where the endings of a file's name start: after `noname` in `noname.3.json`.
fn end_of_base(name: &str) -> usize {
    let start = name.rfind('/').map_or(0, |slash| slash + 1);
    name.match_indices('.').map(|(at, _)| at).find(|&at| at > start).unwrap_or(name.len())
}

pub(super) fn cannot_write(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}
