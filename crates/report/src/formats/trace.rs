//! Joins the timelines of many ranks into one trace, a line at a time.

use crate::{Error, Result};
use kokkoscope_profile::RankSet;
use kokkoscope_profile::formats::timeline;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

const MAX_LINE_BYTES: u64 = 16 << 20;

/// The parts of an event that change. The rest is copied, with the escapes that Perfetto needs.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    ts: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
}

/// The timelines of one run, each with its start.
pub struct Timelines(Vec<(PathBuf, u64)>);

impl Timelines {
    pub fn open(paths: Vec<PathBuf>) -> Result<Self> {
        let (mut ranks, mut job, mut timelines) = (RankSet::default(), None, Vec::new());
        for path in paths {
            let mut lines = Lines::open(&path)?;
            let first = lines.next()?.ok_or_else(|| Error::about(&path, "is empty"))?;
            let header = timeline::read_header(&first).map_err(|why| Error::about(&path, why))?;
            let start = header.start_unix_ns.parse().map_err(|error| lines.foreign(error))?;
            let rank = RankSet::one(header.rank);
            if ranks.overlaps(&rank) || *job.get_or_insert_with(|| header.job.clone()) != header.job {
                let error = Error::about(&path, "is of a different run than the timelines before it");
                return Err(error.line("Name the files of one run, or choose with --run."));
            }
            ranks.add(&rank);
            timelines.push((path, start));
        }
        Ok(Self(timelines))
    }

    /// Time counts from the earliest start. A damaged line ends it with an [`Error`] inside the `io::Error`.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let earliest = self.0.iter().map(|timeline| timeline.1).min().unwrap_or(0);
        let mut separator = "[\n";
        for (position, (path, start)) in self.0.iter().enumerate() {
            let mut lines = Lines::open(path).map_err(io::Error::other)?;
            while let Some(line) = lines.next().map_err(io::Error::other)? {
                let line = match self.shift(&line, position, start - earliest) {
                    Ok(line) => line,
                    // A run that was killed can leave half a line.
                    Err(error) if error.is_eof() && !lines.line.ends_with(b"\n") => break,
                    Err(error) => return Err(io::Error::other(lines.foreign(error))),
                };
                write!(out, "{}{line}", std::mem::replace(&mut separator, ",\n"))?;
            }
        }
        out.write_all(b"\n]\n")
    }

    fn shift(&self, line: &str, position: usize, delay_ns: u64) -> serde_json::Result<String> {
        let event: Event<'_> = serde_json::from_str(line)?;
        let ts = event.ts.and_then(|ts| {
            let ns = ((ts.get().parse::<f64>().ok()? * 1e3).round() as u64).saturating_add(delay_ns);
            Some((ts.get(), format!("{}.{:03}", ns / 1000, ns % 1000)))
        });
        // Ids, such as those of arrows, are shared by all processes of a trace.
        let id = event.id.and_then(|id| {
            let text = id.get().trim_matches('"');
            let number =
                text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
            let unique = number.ok()?.wrapping_mul(self.0.len() as u64).wrapping_add(position as u64);
            Some((id.get(), format!("\"{unique:#x}\"")))
        });
        let mut edits = [ts, id];
        edits.sort_by_key(|edit| edit.as_ref().map(|(old, _)| std::cmp::Reverse(old.as_ptr())));
        let mut shifted = line.to_owned();
        for (old, new) in edits.into_iter().flatten() {
            let offset = old.as_ptr().addr() - line.as_ptr().addr();
            shifted.replace_range(offset..offset + old.len(), &new);
        }
        Ok(shifted)
    }
}

/// The events of a file, without the brackets and commas between them.
struct Lines<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    line: Vec<u8>,
    number: u64,
}

impl<'a> Lines<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::unreadable(path, error))?;
        Ok(Self { path, reader: BufReader::new(file), line: Vec::new(), number: 0 })
    }

    fn foreign(&self, cause: impl Display) -> Error {
        Error::about(
            self.path,
            format_args!("is not a Kokkoscope timeline: in line {}, {cause}", self.number),
        )
    }

    fn next(&mut self) -> Result<Option<String>> {
        loop {
            self.line.clear();
            self.number += 1;
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            match read.map_err(|error| Error::unreadable(self.path, error))? as u64 {
                0 => return Ok(None),
                MAX_LINE_BYTES => return Err(self.foreign("there is no end")),
                _ => {}
            }
            let text = String::from_utf8_lossy(&self.line);
            let text = text.trim_matches(|c: char| c.is_whitespace() || "[],\u{feff}".contains(c));
            if !text.is_empty() {
                return Ok(Some(text.into()));
            }
        }
    }
}
