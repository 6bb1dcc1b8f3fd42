//! Output that grows during the run.

use super::folder::cannot_write;
use super::{Output, sys};
use crate::warnings::warn_of;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

/// A log: append to [`buffer`](Self::buffer) and [`flush`](Self::flush) when you choose.
///
/// The file is made at the first flush. If writing fails there is one warning, and later flushes
/// discard. Dropping a stream does not flush it.
pub struct Stream {
    output: Output,
    target: Target,
    buffer: Vec<u8>,
    /// Bytes in the file, without a trailer.
    length: u64,
}

enum Target {
    Stdout,
    NotCreated(String),
    Open(PathBuf, File),
    Released(PathBuf),
    Failed,
}

impl Stream {
    pub(super) fn new(output: Output, file_name: Option<&str>) -> Self {
        let target = file_name.map_or(Target::Stdout, |name| Target::NotCreated(name.to_owned()));
        Self { output, target, buffer: Vec::new(), length: 0 }
    }

    /// What the next flush writes.
    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Hands the buffer to the system, where it survives a kill.
    pub fn flush(&mut self) {
        if !self.buffer.is_empty() {
            self.flush_with_trailer(b"");
        }
    }

    /// Also writes a `trailer`, such as closing brackets, which the next flush overwrites.
    pub fn flush_with_trailer(&mut self, trailer: &[u8]) {
        self.buffer.extend_from_slice(trailer);
        let result = match self.target {
            Target::Failed => Ok(()),
            Target::Stdout => self.output.write_stdout(&self.buffer),
            _ => sys::harmless(|| self.write_file(trailer.len())),
        };
        self.buffer.clear();
        if let Err(error) = result {
            self.target = Target::Failed;
            warn_of(&error);
        }
    }

    /// Closes the file until the next flush, for a tool that writes very many.
    pub fn release(&mut self) {
        if let Target::Open(path, _) = &self.target {
            self.target = Target::Released(path.clone());
        }
    }

    /// The file, once it has been written to, unless writing has failed.
    pub fn path(&self) -> Option<&std::path::Path> {
        match &self.target {
            Target::Open(path, _) | Target::Released(path) => Some(path),
            _ => None,
        }
    }

    fn write_file(&mut self, trailer_length: usize) -> io::Result<()> {
        let (path, mut file) = match std::mem::replace(&mut self.target, Target::Failed) {
            Target::NotCreated(name) => self.output.shared.folder.create(&name)?,
            Target::Open(path, file) => (path, file),
            Target::Released(path) => {
                let file = sys::open(File::options().write(true), &path)
                    .and_then(|mut file| file.seek(SeekFrom::Start(self.length)).map(|_| file))
                    .map_err(|error| cannot_write(&path, error))?;
                (path, file)
            }
            Target::Stdout | Target::Failed => return Ok(()),
        };
        file.write_all(&self.buffer).map_err(|error| cannot_write(&path, error))?;
        self.length += (self.buffer.len() - trailer_length) as u64;
        if trailer_length > 0 {
            file.seek(SeekFrom::Start(self.length)).map_err(|error| cannot_write(&path, error))?;
        }
        self.target = Target::Open(path, file);
        Ok(())
    }
}
