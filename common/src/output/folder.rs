//! The folder that a tool's files go to.

use super::sys;
use crate::lock;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

pub(super) struct Folder {
    path: PathBuf,
    /// `HOST-PID`
    pub stem: String,
    /// This process's rank, if other ranks may write here too.
    rank_among_peers: Option<u32>,
    /// The files of this tool, by the name that it asked for.
    claimed: Mutex<HashMap<String, PathBuf>>,
}

impl Folder {
    pub fn new(path: PathBuf, stem: String, rank_among_peers: Option<u32>) -> Self {
        Self { path, stem, rank_among_peers, claimed: Mutex::default() }
    }

    fn claimed(&self) -> MutexGuard<'_, HashMap<String, PathBuf>> {
        lock(&self.claimed)
    }

    /// Ranks in containers can share host name and process id. `take` fails on a file that exists,
    /// and then the rank goes into the name.
    fn claim(&self, name: &str, take: impl FnOnce(&Path) -> io::Result<()>) -> PathBuf {
        if let Some(path) = self.claimed().get(name) {
            return path.clone();
        }
        let mut path = self.path.join(name);
        if let (Some(rank), Some(ending)) = (self.rank_among_peers, name.strip_prefix(&self.stem))
            && take(&path).is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
        {
            path = self.path.join(format!("{}-rank{rank}{ending}", self.stem));
        }
        self.claimed().insert(name.to_owned(), path.clone());
        path
    }

    /// Opens a file that is written bit by bit.
    pub fn create(&self, name: &str) -> io::Result<(PathBuf, File)> {
        let wanted = self.path.join(name);
        fs::create_dir_all(&self.path).map_err(|error| cannot_write(&wanted, error))?;
        let path = self.claim(name, |path| File::create_new(path).map(drop));
        let file = create(&path).map_err(|error| cannot_write(&path, error))?;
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
        let written = sys::harmless(|| {
            fs::create_dir_all(&self.path)?;
            let mut file = BufWriter::with_capacity(1 << 16, create(&draft)?);
            fill(&mut file)?;
            file.flush()?;
            let path = self.claim(name, |path| fs::hard_link(&draft, path));
            fs::rename(&draft, &path).map(|()| path)
        });
        let _ = fs::remove_file(&draft);
        written.map_err(|error| cannot_write(&self.path.join(name), error))
    }

    pub fn remove_all(&self) {
        for path in std::mem::take(&mut *self.claimed()).into_values() {
            let _ = fs::remove_file(path);
        }
    }

    pub fn remove(&self, name: &str) {
        let path = self.claimed().remove(name);
        if let Some(path) = path {
            let _ = fs::remove_file(path);
        }
    }
}

fn create(path: &Path) -> io::Result<File> {
    sys::open(File::options().write(true).create(true).truncate(true), path)
}

pub(super) fn cannot_write(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}
