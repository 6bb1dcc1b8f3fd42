//! Finds the reports of the stack and the timer among all else that a job has printed.

use super::{Imported, Lines, stack_text, timer_text};
use hashbrown::HashMap;
use kokkoscope_profile::formats::{ReadError, ranks};
use kokkoscope_profile::{HeldBack, Partial, Profile};
use std::borrow::Cow;
use std::collections::BTreeSet;

struct Format {
    title: &'static str,
    first_line: &'static str,
    last_line: &'static str,
    read: fn(&Lines<'_>) -> Result<Imported, ReadError>,
}

static FORMATS: [Format; 2] = [
    Format {
        title: "stack's report",
        first_line: "BEGIN KOKKOS PROFILING REPORT:",
        last_line: "END KOKKOS PROFILING REPORT",
        read: stack_text::read,
    },
    Format {
        title: "timer's table",
        first_line: " (Type)   Total Time, Call Count,",
        last_line: "Total Calls to Kokkos Kernels:",
        read: timer_text::read,
    },
];
/// The longest label that a launcher puts before a rank's lines.
const MOST_LABEL_BYTES: usize = 80;
/// Other tools print the heading of a partial report too, so it counts only just before a report.
const MOST_LINES_FROM_HEADING: usize = 4;

struct Open<'a> {
    format: &'static Format,
    start: usize,
    lines: Vec<(usize, Cow<'a, str>)>,
    partial: Option<Partial>,
}

impl Open<'_> {
    /// Reads the report, with the lines that our own connectors add if it is partial, filtered or of one rank.
    fn read(self) -> Result<Imported, ReadError> {
        let mut report = Imported { line: Some(self.start), ..(self.format.read)(&self.lines)? };
        report.profile.partial = self.partial;
        for (_, line) in &self.lines {
            report.profile.mark_held_back(HeldBack::in_line(line));
            note_rank(&mut report.profile, line);
        }
        Ok(report)
    }

    fn cut_off(&self) -> String {
        let Format { title, last_line, .. } = self.format;
        format!("is cut off: the {title} that starts in line {} has no line `{last_line}`", self.start)
    }
}

fn note_rank(profile: &mut Profile, line: &str) {
    if let Some((rank, size)) = ranks::read_one_rank_line(line) {
        profile.set_rank(rank);
        profile.run.size = Some(size);
    }
}

/// Reads the line that heads a partial report.
fn partial_in(line: &str) -> Option<Partial> {
    let (cause, rest) = line.split_once("KokkosP: partial report (")?.1.split_once(')')?;
    let open = rest.strip_prefix(", inside: ").into_iter().flat_map(|frames| frames.split(" > "));
    Some(Partial { cause: cause.into(), open: open.map(String::from).collect(), ..Partial::default() })
}

/// Returns what `srun --label` or `mpirun --tag-output` has put before a line, or an indent. Anything else is
/// the program's own output, which lacked a line end.
fn rank_label(before: &str) -> &str {
    let word = before.trim();
    let names_a_rank =
        word.ends_with([':', ']']) && word.contains(|it: char| it.is_ascii_digit()) && !word.contains(' ');
    if before.len() <= MOST_LABEL_BYTES && (names_a_rank || word.is_empty()) { before } else { "" }
}

/// Measures the time stamp that CI services put before a line, up to the space after `HH:MM:SS`.
fn time_stamp_bytes(line: &str) -> Option<usize> {
    let start = &line.as_bytes()[..line.len().min(MOST_LABEL_BYTES)];
    let is_time = |bytes: &[u8]| {
        let shape = bytes.iter().map(|it| if it.is_ascii_digit() { &b'0' } else { it });
        shape.eq(b"00:00:00")
    };
    let at = start.windows(8).position(is_time)?;
    Some(at + start[at..].iter().position(|&it| it == b' ')? + 1)
}

/// MPICH's launcher puts its `[0] ` before each piece in which a line was written.
fn without_label<'a>(line: &'a str, label: &str) -> Cow<'a, str> {
    let rest = &line[label.len()..];
    if label.starts_with('[') && rest.contains(label) { rest.replace(label, "").into() } else { rest.into() }
}

/// Reads all reports, in the order of their first lines. One that is cut off is an error only if there is no
/// other.
pub fn reports_in(log: &str) -> Result<Vec<Imported>, ReadError> {
    let (mut open, mut label_lengths) = (HashMap::<&str, Open<'_>>::new(), BTreeSet::new());
    let (mut reports, mut unfinished) = (Vec::<Imported>::new(), Vec::<(&str, Open<'_>)>::new());
    let (mut stamp_bytes, mut heading) = (None, None);
    for (number, line) in (1..).zip(log.lines()) {
        if let Some((format, at)) = FORMATS.iter().find_map(|it| Some((it, line.find(it.first_line)?))) {
            stamp_bytes = time_stamp_bytes(&line[..at]);
            let label = rank_label(&line[stamp_bytes.unwrap_or(0)..at]);
            label_lengths.insert(label.len());
            let partial =
                heading.take().filter(|(at, _)| number - at <= MOST_LINES_FROM_HEADING).map(|it| it.1);
            let earlier = open.insert(label, Open { format, start: number, lines: Vec::new(), partial });
            unfinished.extend(earlier.map(|it| (label, it)));
            continue;
        }
        heading = partial_in(line).map(|partial| (number, partial)).or(heading);
        let line = &line[stamp_bytes.filter(|&bytes| time_stamp_bytes(line) == Some(bytes)).unwrap_or(0)..];
        let mut labels = label_lengths.iter().rev().filter_map(|&length| line.get(..length));
        let Some(label) = labels.find(|label| open.contains_key(label)) else {
            // The timer names its rank after its table.
            if let Some(report) = reports.last_mut() {
                note_rank(&mut report.profile, line);
            }
            let ends = |(label, it): &&(&str, Open<'_>)| {
                line.starts_with(label) && line.contains(it.format.last_line)
            };
            match unfinished.last().filter(ends) {
                Some((_, it)) => return Err(mixed(it)),
                None => continue,
            }
        };
        let Some(mut report) = open.remove(label) else { continue };
        report.lines.push((number, without_label(line, label)));
        if report.lines.last().is_some_and(|(_, line)| line.contains(report.format.last_line)) {
            reports.push(report.read()?);
        } else {
            open.insert(label, report);
        }
    }
    reports.sort_by_cached_key(|report| report.line);
    let first_unfinished = unfinished.iter().map(|(_, it)| it).chain(open.values()).min_by_key(|it| it.start);
    match first_unfinished.map(Open::cut_off) {
        Some(why) if reports.is_empty() => return Err(why),
        Some(why) => {
            for it in &mut reports {
                it.notes.push(format!("Another part of the log {why}."));
            }
        }
        None => {}
    }
    Ok(reports)
}

fn mixed(report: &Open<'_>) -> String {
    format!(
        "is ambiguous: the {} that starts in line {} is mixed with that of another process. \
         Have the launcher label each rank's lines, as `srun --label` does",
        report.format.title, report.start
    )
}
