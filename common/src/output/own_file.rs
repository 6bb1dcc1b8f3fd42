//! An open file whose descriptor the application may close, and then use for a file of its own.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::path::Path;

pub(super) struct OwnFile {
    pub file: ManuallyDrop<File>,
    identity: Identity,
}

/// The device's two numbers, and the inode.
type Identity = (u32, u32, u64);

/// The file's identity and its number of links. Asking for its size or times would make NFS flush it.
fn identify(file: &File) -> io::Result<(Identity, u32)> {
    let (descriptor, wanted) = (file.as_raw_fd(), libc::STATX_INO | libc::STATX_NLINK);
    // SAFETY: zero is valid for `statx`, and the call only asks.
    unsafe {
        let mut it: libc::statx = std::mem::zeroed();
        match libc::statx(descriptor, c"".as_ptr(), libc::AT_EMPTY_PATH, wanted, &mut it) {
            0 => Ok(((it.stx_dev_major, it.stx_dev_minor, it.stx_ino), it.stx_nlink)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl OwnFile {
    /// Opens the file for writing, and makes it and its folder if need be.
    pub fn open(path: &Path, empties: bool) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().write(true).create(true).truncate(empties).open(path)?;
        // If the file took the descriptor of a closed stdout, `printf` would write to it. `try_clone` picks 3 or more.
        let file = if file.as_raw_fd() <= libc::STDERR_FILENO { file.try_clone()? } else { file };
        Ok(Self { identity: identify(&file)?.0, file: ManuallyDrop::new(file) })
    }

    /// The file's number of links, or `None` if the descriptor is no longer ours.
    fn links(&self) -> Option<u32> {
        identify(&self.file).ok().filter(|(identity, _)| *identity == self.identity).map(|(_, links)| links)
    }

    /// The file at `path`, ready to be written at `length`, whatever has happened to `earlier`.
    pub fn resume(earlier: Option<Self>, path: &Path, length: &mut u64) -> io::Result<Self> {
        let links = earlier.as_ref().and_then(Self::links);
        let deleted = match earlier {
            Some(file) if links > Some(0) || links.is_some() && path.exists() => return Ok(file),
            file => file.filter(|_| links.is_some()),
        };
        let mut resumed = Self::open(path, false)?;
        if let Some(deleted) = deleted {
            io::copy(
                &mut File::open(format!("/proc/self/fd/{}", deleted.file.as_raw_fd()))?,
                &mut *resumed.file,
            )?;
        }
        // A pipe or terminal has no length, and no position either.
        *length = resumed.file.metadata()?.len().min(*length);
        let _ = resumed.file.seek(SeekFrom::Start(*length));
        Ok(resumed)
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        if self.links().is_some() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}
