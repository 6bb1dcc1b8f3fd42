//! Output that grows during the run.

use super::folder::{Folder, cannot_write};
use super::own_file::OwnFile;
use crate::runtime::stdio::{self, Stdout};
use crate::warnings::warn_of;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A log: append to [`buffer`](Self::buffer) and [`flush`](Self::flush) when you choose.
///
/// The file is made at the first flush, and again if it is deleted. If writing fails there is one
/// warning, and later flushes discard. Dropping a stream does not flush it.
pub struct Stream {
    target: Target,
    buffer: Vec<u8>,
    /// Bytes in the file, without a trailer.
    length: u64,
}

pub(super) enum Target {
    Stdout(Stdout),
    NotCreated(Arc<Folder>, String),
    /// The descriptor is `None` after [`Stream::release`].
    File(PathBuf, Option<OwnFile>),
    Failed,
}

impl Stream {
    pub(super) fn new(target: Target) -> Self {
        Self { target, buffer: Vec::new(), length: 0 }
    }

    /// What the next flush writes.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Hands the buffer to the system, where it survives a kill.
    pub fn flush(&mut self) {
        if !self.buffer.is_empty() || matches!(self.target, Target::File(_, Some(_))) {
            self.flush_with_trailer(b"");
        }
    }

    /// Also writes a `trailer`, such as closing brackets, which the next flush overwrites.
    pub fn flush_with_trailer(&mut self, trailer: &[u8]) {
        self.buffer.extend_from_slice(trailer);
        if let Err(error) = self.write(trailer.len()) {
            self.target = Target::Failed;
            warn_of(&error);
        }
        self.buffer.clear();
    }

    /// Closes the file until the next flush, for a tool that writes very many.
    pub fn release(&mut self) {
        if let Target::File(_, file) = &mut self.target {
            *file = None;
        }
    }

    /// The file, once it has been written to, unless writing has failed.
    pub fn path(&self) -> Option<&Path> {
        if let Target::File(path, _) = &self.target { Some(path) } else { None }
    }

    fn write(&mut self, trailer_length: usize) -> io::Result<()> {
        if let Target::NotCreated(folder, name) = &self.target {
            let (path, file) = folder.create(name)?;
            self.target = Target::File(path, Some(file));
        }
        let (path, file) = match &mut self.target {
            Target::File(path, file) => (path, file),
            Target::Stdout(stdout) => return stdout.write(&self.buffer),
            _ => return Ok(()),
        };
        let written = stdio::without_fatal_signals(|| {
            let resumed = OwnFile::resume(file.take(), path, &mut self.length)?;
            let open = &mut file.insert(resumed).file;
            open.write_all(&self.buffer)?;
            self.length += (self.buffer.len() - trailer_length) as u64;
            if trailer_length > 0 { open.seek(SeekFrom::Start(self.length)).map(drop) } else { Ok(()) }
        });
        written.map_err(|error| cannot_write(path, error))
    }
}
