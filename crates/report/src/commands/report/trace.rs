//! Joins the timelines of many ranks into one trace, a line at a time.

use crate::load::{Damaged, Report, Scope};
use crate::{Error, Result};
use kokkoscope_profile::RankSet;
use kokkoscope_profile::formats::timeline;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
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

/// The parts of an event that say whether it is in a scope. Times are microseconds.
#[derive(Deserialize)]
struct Extent {
    ts: Option<f64>,
    dur: Option<f64>,
    ph: Option<String>,
    cat: Option<String>,
    name: Option<String>,
}

impl Extent {
    /// Returns `None` for an event that only names a track. A slice that never ended goes on for ever.
    fn span(&self) -> Option<Range<u64>> {
        let (start, ns) = (self.ts?, |us: f64| (us * 1e3).round() as u64);
        let is_open = self.ph.as_deref() == Some("B");
        Some(ns(start)..if is_open { u64::MAX } else { ns(start + self.dur.unwrap_or(0.0)) })
    }
}

/// Returns the intervals of a timeline that are in a scope, sorted and without overlaps.
fn spans_in_scope(path: &Path, scope: &Scope, window: Option<Range<u64>>) -> Result<Vec<Range<u64>>> {
    let window = window.unwrap_or(0..u64::MAX);
    let Some(region) = &scope.region else { return Ok(vec![window]) };
    let (mut lines, mut spans) = (Lines::open(path)?, Vec::new());
    while let Some(line) = lines.next()? {
        let is_it = |it: &Extent| it.cat.as_deref() == Some("region") && it.name.as_ref() == Some(region);
        let span = serde_json::from_str(&line).ok().filter(is_it).and_then(|it| it.span());
        spans.extend(
            span.map(|it| it.start.max(window.start)..it.end.min(window.end)).filter(|it| !it.is_empty()),
        );
    }
    spans.sort_by_cached_key(|span| span.start);
    spans.dedup_by(|later, span| {
        let overlaps = later.start <= span.end;
        if overlaps {
            span.end = span.end.max(later.end);
        }
        overlaps
    });
    Ok(spans)
}

fn is_in(spans: &[Range<u64>], line: &str) -> bool {
    let Some(event) = serde_json::from_str(line).ok().and_then(|it: Extent| it.span()) else { return true };
    spans
        .get(spans.partition_point(|span| span.end <= event.start))
        .is_some_and(|span| span.start <= event.end)
}

struct Timeline {
    path: PathBuf,
    start_unix_ns: u64,
    /// The intervals to keep, or `None` for the whole timeline.
    spans: Option<Vec<Range<u64>>>,
}

/// The timelines of one run.
pub struct Timelines {
    timelines: Vec<Timeline>,
    /// The files that do not start as a timeline does.
    pub damaged: Damaged,
}

/// Returns the header of a timeline, and the time of its start.
fn read_header(path: &Path) -> Result<(timeline::Header, u64)> {
    let mut lines = Lines::open(path)?;
    let first = lines.next()?.ok_or_else(|| Error::about(path, "is empty"))?;
    let header = timeline::read_header(&first).map_err(|why| Error::about(path, why))?;
    let start_unix_ns = header.start_unix_ns.parse().map_err(|error| lines.foreign(error))?;
    Ok((header, start_unix_ns))
}

impl Timelines {
    /// Only a profile tells where the loop is, so that scope needs its report.
    pub fn open(paths: Vec<PathBuf>, scope: &Scope, of_loop: Option<&Report>) -> Result<Self> {
        let (mut ranks, mut job, mut timelines) = (RankSet::default(), None, Vec::new());
        let mut damaged = Damaged::default();
        for path in paths {
            let Some((header, start_unix_ns)) = damaged.note(read_header(&path)) else { continue };
            let rank = RankSet::one(header.rank);
            if ranks.overlaps(&rank) || *job.get_or_insert_with(|| header.job.clone()) != header.job {
                let error = Error::about(&path, "is of a different run than the timelines before it");
                return Err(error.line("Name the files of one run, or choose with --run."));
            }
            ranks.add(&rank);
            if scope.rank.is_none_or(|rank| rank == header.rank) {
                // The tools of a process start one after the other, and each counts from its own start.
                let own = |unix_ns: u64| unix_ns.saturating_sub(start_unix_ns);
                let steady = of_loop.map(|report| report.loop_unix_ns(header.rank));
                let window = steady.map(|it| own(it.start)..own(it.end)).or(scope.window.clone());
                let is_narrowed = window.is_some() || scope.region.is_some();
                let spans = is_narrowed.then(|| spans_in_scope(&path, scope, window)).transpose()?;
                timelines.push(Timeline { path, start_unix_ns, spans });
            }
        }
        if let Some(error) = damaged.error().filter(|_| timelines.is_empty()) {
            return Err(error);
        }
        let is_empty = |it: &Timeline| it.spans.as_ref().is_some_and(Vec::is_empty);
        match (scope.rank, &scope.region) {
            (Some(rank), _) if timelines.is_empty() => {
                Err(Error::new(format_args!("no timeline is of rank {rank}")))
            }
            (_, Some(name)) if timelines.iter().all(is_empty) => {
                Err(Error::new(format_args!("no timeline holds a region `{name}`")))
            }
            _ => Ok(Self { timelines, damaged }),
        }
    }

    /// Writes the trace, whose time counts from the earliest start. A damaged line ends it with an [`Error`]
    /// inside the `io::Error`.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let earliest = self.timelines.iter().map(|timeline| timeline.start_unix_ns).min().unwrap_or(0);
        let mut separator = "[\n";
        for (position, Timeline { path, start_unix_ns, spans }) in self.timelines.iter().enumerate() {
            let mut lines = Lines::open(path).map_err(io::Error::other)?;
            while let Some(line) = lines.next().map_err(io::Error::other)? {
                if spans.as_ref().is_some_and(|spans| !is_in(spans, &line)) {
                    continue;
                }
                let line = match self.shift(&line, position, start_unix_ns - earliest) {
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
            let unique = number.ok()?.wrapping_mul(self.timelines.len() as u64).wrapping_add(position as u64);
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
