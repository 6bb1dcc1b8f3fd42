//! Finds and reads input files.

use crate::{Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kokkoscope_findings::Format;
use kokkoscope_profile::Profile;
use kokkoscope_profile::formats::ReadError;
use kokkoscope_profile::formats::file::{self, MAX_BYTES};
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const HEAD_BYTES: usize = 4096;

/// A path, kept small because there can be one for each of 100,000 ranks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    /// The folder that the file was found in. Without one, the user named the file.
    folder: Option<Arc<PathBuf>>,
    name: Box<Path>,
}

impl File {
    pub fn named(path: &Path) -> Self {
        Self { folder: None, name: path.into() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.as_ref().map_or_else(|| self.name.to_path_buf(), |folder| folder.join(&self.name))
    }

    pub fn is_named(&self) -> bool {
        self.folder.is_none()
    }

    pub fn file_name(&self) -> String {
        self.name.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn findings_format(&self) -> Option<Format> {
        let name = self.file_name();
        Format::ALL.into_iter().find(|format| name.ends_with(format.ending()))
    }

    /// Returns the `HOST-PID` with which all files of one process start.
    pub fn process(&self) -> String {
        let name = self.file_name();
        let endings = [file::ENDING, Format::Sanitizer.ending(), Format::DualView.ending(), ".dat"];
        let stem = endings.iter().find_map(|ending| name.strip_suffix(ending));
        stem.or_else(|| timeline_stem(&name)).unwrap_or(&name).to_owned()
    }
}

/// Returns the `HOST-PID` of `HOST-PID-RANK.json`.
fn timeline_stem(name: &str) -> Option<&str> {
    let (stem, rank) = name.strip_suffix(".json")?.rsplit_once('-')?;
    let pid = stem.rsplit_once('-')?.1.trim_start_matches("rank").trim_start_matches("run");
    (rank.parse::<u32>().is_ok() && pid.parse::<u32>().is_ok()).then_some(stem)
}

#[derive(Default)]
pub struct Found {
    pub profiles: Vec<File>,
    pub dats: Vec<File>,
    /// Text files named `.dat` in a folder.
    pub tables: Vec<File>,
    pub findings: Vec<File>,
    pub timelines: Vec<File>,
    /// Named files of no kind above, and what may be a file of the C++ tools in a folder.
    pub unsorted: Vec<File>,
}

impl Found {
    pub fn under(paths: &[PathBuf]) -> Result<Self> {
        let mut found = Self::default();
        for path in paths {
            let unreadable = |error| Error::unreadable(path, error);
            if !fs::metadata(path).map_err(unreadable)?.is_dir() {
                found.add(File::named(path));
                continue;
            }
            let folder = Arc::new(path.clone());
            for entry in fs::read_dir(path).map_err(unreadable)? {
                let name = PathBuf::from(entry.map_err(unreadable)?.file_name()).into();
                found.add(File { folder: Some(Arc::clone(&folder)), name });
            }
        }
        for files in [&mut found.dats, &mut found.findings, &mut found.timelines, &mut found.unsorted] {
            files.sort_unstable_by_key(File::path);
            files.dedup_by_key(|file| file.path());
        }
        Ok(found)
    }

    fn add(&mut self, file: File) {
        let name = file.file_name();
        let is_named = file.is_named();
        if name.starts_with('.') && (name.ends_with(".tmp") || !is_named) {
            return;
        }
        let list = if name.ends_with(file::ENDING) {
            &mut self.profiles
        } else if name.ends_with(".dat") {
            if !is_named && is_text(&file.path()) { &mut self.tables } else { &mut self.dats }
        } else if file.findings_format().is_some() {
            &mut self.findings
        } else if is_named && is_timeline(&file.path()) || !is_named && timeline_stem(&name).is_some() {
            &mut self.timelines
        } else if is_named || name.ends_with(".json") || name.ends_with(".mem_events") {
            &mut self.unsorted
        } else {
            return;
        };
        list.push(file);
    }
}

/// Simulations name their own tables `.dat` too. Each record of the timer has a zero byte.
fn is_text(path: &Path) -> bool {
    head(path).is_some_and(|head| head.contains('\n') && !head.contains(['\0', char::REPLACEMENT_CHARACTER]))
}

fn is_timeline(path: &Path) -> bool {
    let is_trace =
        |head: &str| head.trim_start_matches('\u{feff}').starts_with('[') && head.contains("start_unix_ns");
    head(path).is_some_and(|head| is_trace(&head))
}

/// Reads the start of a regular file. A pipe can be read only once, so it gives `None`.
pub fn head(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let mut head = Vec::with_capacity(HEAD_BYTES);
    fs::File::open(path).ok()?.take(HEAD_BYTES as u64).read_to_end(&mut head).ok()?;
    Some(String::from_utf8_lossy(&head).into_owned())
}

pub fn ends_with<const N: usize>(path: &Path, ending: [u8; N]) -> bool {
    let mut tail = [0; N];
    let read = fs::File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-(N as i64)))?;
        file.read_exact(&mut tail)
    });
    read.is_ok() && tail == ending
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| Error::unreadable(path, error);
    let too_large = || Error::about(path, format_args!("is too large: the limit is {} GiB", MAX_BYTES >> 30));
    let file = fs::File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    if length > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Makes a bar that is drawn on stderr, if that is a terminal and there are many files.
pub fn progress_bar(verb: &'static str, files: usize) -> ProgressBar {
    if files < 200 {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{prefix} {human_pos}/{human_len} files {wide_bar} {eta} left");
    let bar = ProgressBar::new(files as u64).with_style(style.expect("the template is valid"));
    bar.with_prefix(verb).with_finish(ProgressFinish::AndClear)
}

/// Reads a file and parses it. An error names the file and the cause.
pub fn read_as<T>(path: &Path, parse: impl FnOnce(&[u8]) -> std::result::Result<T, ReadError>) -> Result<T> {
    let bytes = read(path)?;
    parse(&bytes).map_err(|why| Error::about(path, why_not_plain_text(&bytes).unwrap_or(&why)))
}

/// Says why a file that no parser takes is not plain text, if its first bytes tell.
fn why_not_plain_text(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x1f, 0x8b, 8, ..] => "is compressed: unpack it with gunzip",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "is compressed: unpack it with unzstd",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "is compressed: unpack it with unxz",
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => "is compressed: unpack it with bunzip2",
        [b'P', b'K', 3, 4, ..] => "is a zip archive: unpack it with unzip",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "is UTF-16 text: convert it with `iconv -f UTF-16 -t UTF-8`",
        [1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, 0, ..] => {
            "is UTF-16 text: convert it with `iconv -f UTF-16LE -t UTF-8`"
        }
        [0, 1..=255, 0, 1..=255, 0, 1..=255, 0, 1..=255, ..] => {
            "is UTF-16 text: convert it with `iconv -f UTF-16BE -t UTF-8`"
        }
        _ => return None,
    })
}

pub fn read_profile(path: &Path) -> Result<Profile> {
    read_as(path, file::read)
}
