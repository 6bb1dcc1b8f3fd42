//! Joins the timelines of many ranks into one trace, a line at a time.

use crate::{Error, Result};
use kokkoscope_profile::RankSet;
use serde_json::{Map, Value};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

const MAX_LINE_BYTES: u64 = 16 << 20;

type Event = Map<String, Value>;

/// The timelines of one run, each with its start.
pub struct Timelines(Vec<(PathBuf, u64)>);

impl Timelines {
    pub fn open(paths: Vec<PathBuf>) -> Result<Self> {
        let mut ranks = RankSet::default();
        let mut timelines = Vec::new();
        for path in paths {
            let first = Events::open(&path)?.next()?.ok_or_else(|| Error::about(&path, "is empty"))?;
            let start = first.get("args").and_then(|args| args.get("start_unix_ns"));
            let start = start.and_then(|start| start.as_u64().or_else(|| start.as_str()?.parse().ok()));
            let (Some(start), Some(rank)) = (start, first.get("pid").and_then(Value::as_u64)) else {
                return Err(Error::about(
                    &path,
                    "is not a Kokkoscope timeline: its first event gives no start",
                ));
            };
            let rank = RankSet::one(rank as u32);
            if ranks.overlaps(&rank) {
                let what = format_args!("is a second timeline of rank {rank}, so these are different runs");
                return Err(
                    Error::about(&path, what).line("Name the files of one run, or choose with --run.")
                );
            }
            ranks.add(&rank);
            timelines.push((path, start));
        }
        Ok(Self(timelines))
    }

    /// Time counts from the earliest start. The outer error is that of `out`.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<Result<()>> {
        let earliest = self.0.iter().map(|timeline| timeline.1).min().unwrap_or(0);
        let mut separator = "[\n";
        for (position, (path, start)) in self.0.iter().enumerate() {
            let mut events = match Events::open(path) {
                Ok(events) => events,
                Err(error) => return Ok(Err(error)),
            };
            while let Some(event) = events.next().transpose() {
                let mut event = match event {
                    Ok(event) => event,
                    Err(error) => return Ok(Err(error)),
                };
                self.place(&mut event, position, start - earliest, earliest);
                out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
                serde_json::to_writer(&mut *out, &event)?;
            }
        }
        out.write_all(b"\n]\n").map(Ok)
    }

    fn place(&self, event: &mut Event, position: usize, delay_ns: u64, earliest: u64) {
        if let Some(ts) = event.get_mut("ts")
            && let Some(microseconds) = ts.as_f64()
        {
            *ts = (((microseconds * 1e3).round() + delay_ns as f64) / 1e3).into();
        }
        if let Some(start) = event.get_mut("args").and_then(|args| args.get_mut("start_unix_ns")) {
            *start = if start.is_string() { earliest.to_string().into() } else { earliest.into() };
        }
        // Ids, such as those of arrows, are shared by all processes of a trace.
        if let Some(id) = event.get_mut("id") {
            *id = match id.as_u64() {
                Some(number) => number.wrapping_mul(self.0.len() as u64).wrapping_add(position as u64).into(),
                None => format!("{position}:{}", id.as_str().unwrap_or_default()).into(),
            };
        }
    }
}

struct Events<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    line: Vec<u8>,
    line_number: u64,
}

impl<'a> Events<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::unreadable(path, error))?;
        Ok(Self { path, reader: BufReader::new(file), line: Vec::new(), line_number: 0 })
    }

    fn next(&mut self) -> Result<Option<Event>> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            let length = read.map_err(|error| Error::unreadable(self.path, error))? as u64;
            let text = String::from_utf8_lossy(&self.line);
            let text = text.trim_matches(|c: char| c.is_whitespace() || "[],\u{feff}".contains(c));
            let damaged = |cause: &dyn std::fmt::Display| {
                Err(Error::about(
                    self.path,
                    format_args!("is not a Kokkoscope timeline: line {}: {cause}", self.line_number),
                ))
            };
            return match serde_json::from_str(text) {
                _ if length == 0 => Ok(None),
                _ if length == MAX_LINE_BYTES => damaged(&"it is too long"),
                _ if text.is_empty() => continue,
                Ok(event) => Ok(Some(event)),
                // A run that was killed leaves half a line.
                Err(error) if error.is_eof() && !self.line.ends_with(b"\n") => Ok(None),
                Err(error) => damaged(&error),
            };
        }
    }
}
