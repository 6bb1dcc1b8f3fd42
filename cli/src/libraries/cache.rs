//! Unpacks the embedded connectors to the user's cache.

use kokkoscope_report::{Error, Result};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

const HINT: &str = "Set XDG_CACHE_HOME to a folder that you can write and that every node can read.";

/// Our folder in the user's cache, which is made if it is missing.
pub fn cache_folder() -> Result<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache =
        cache.ok_or_else(|| Error::new("there is no home folder to unpack the tools to").line(HINT))?;
    let folder = cache.join("kokkoscope");
    fs::create_dir_all(&folder).map_err(|error| cannot_unpack(&folder, &error))?;
    Ok(folder)
}

/// The folder that holds the connectors, or `None` if this build embeds none.
pub fn unpacked() -> Result<Option<PathBuf>> {
    if EMBEDDED.is_empty() {
        return Ok(None);
    }
    unpack_to_cache(EMBEDDED, &format!("{}-{FINGERPRINT}", env!("CARGO_PKG_VERSION"))).map(Some)
}

/// Unpacks the files to the folder `name` of the cache. The name must change whenever the files do.
pub fn unpack_to_cache(files: &[(&str, &[u8])], name: &str) -> Result<PathBuf> {
    let folder = cache_folder()?.join(name);
    unpack(files, &folder).map_err(|error| cannot_unpack(&folder, &error))?;
    Ok(folder)
}

fn cannot_unpack(folder: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("cannot unpack the tools to {}: {error}", folder.display())).line(HINT)
}

/// Any number of ranks may do this at once. A file appears whole, and a whole one is never
/// replaced, since on NFS that would pull it from under the processes that have it loaded.
fn unpack(files: &[(&str, &[u8])], folder: &Path) -> io::Result<()> {
    for (name, bytes) in files {
        let path = folder.join(name);
        let is_damaged = match path.metadata() {
            Ok(file) if file.len() == bytes.len() as u64 => continue,
            Ok(_) => true,
            Err(_) => false,
        };
        fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempfile_in(folder)?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        let draft = draft.into_temp_path();
        let placed = if is_damaged { draft.persist(&path) } else { draft.persist_noclobber(&path) };
        placed.or_else(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => Ok(()),
            _ => Err(failure.error),
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn ranks_that_start_at_once_all_get_the_same_whole_file() {
        let (cache, bytes) = (tempfile::tempdir().unwrap(), vec![7; 1 << 20]);
        let (folder, start) = (cache.path().join("a/b"), std::sync::Barrier::new(16));
        let rank = || {
            start.wait();
            unpack(&[("x.so", &bytes)], &folder).unwrap();
            assert!(fs::read(folder.join("x.so")).unwrap() == bytes);
            folder.join("x.so").metadata().unwrap().ino()
        };
        let inodes =
            std::thread::scope(|scope| [(); 16].map(|()| scope.spawn(rank)).map(|it| it.join().unwrap()));
        assert_eq!(inodes, [inodes[0]; 16]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "no draft is left");
    }

    #[test]
    fn a_truncated_file_is_repaired() {
        let cache = tempfile::tempdir().unwrap();
        fs::write(cache.path().join("x.so"), "wh").unwrap();
        unpack(&[("x.so", b"whole")], cache.path()).unwrap();
        assert_eq!(fs::read(cache.path().join("x.so")).unwrap(), b"whole");
    }
}
