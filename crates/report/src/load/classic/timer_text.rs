//! The table of the timer and of `kp_reader`, with any delimiter and width.

use super::{Imported, Lines, amount};
use kokkoscope_common::{FrameType, Label};
use kokkoscope_profile::Source;
use kokkoscope_profile::formats::ReadError;
use kokkoscope_profile::formats::sheet::{Line, Sheet};

const KINDS: [FrameType; 6] = [
    FrameType::For,
    FrameType::Reduce,
    FrameType::Scan,
    FrameType::Single,
    FrameType::Device,
    FrameType::Region,
];

/// Splits a line such as ` (ParFor)   0.04 2 ...` into its kind and the rest.
fn figures(line: &str) -> Option<(FrameType, &str)> {
    let (kind, rest) = line.trim_start().strip_prefix('(')?.split_once(')')?;
    Some((KINDS.into_iter().find(|it| it.table_name().eq_ignore_ascii_case(kind))?, rest))
}

fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_digit() && letter != '.').filter(|word| !word.is_empty())
}

pub fn read(lines: &Lines<'_>) -> Result<Imported, ReadError> {
    let (mut rows, mut name, mut run_seconds) = (Vec::new(), None, None);
    for (number, line) in lines {
        if let Some(text) = line.strip_prefix("- ").or((line == "-").then_some("")) {
            if name.replace(Label::new(text.trim().as_bytes()).name()).is_some() {
                return Err(format!(
                    "is ambiguous: in line {number}, a row of the timer's table gets a second name. \
                     Delete the line that is other output"
                ));
            }
        } else if let Some((kind, rest)) = figures(line) {
            if rest.contains("not timed") {
                name = None;
                continue;
            }
            let mut numbers = numbers(rest);
            let mut row = || Some((name.take()?, amount(numbers.next()?)?, numbers.next()?.parse().ok()?));
            let (name, seconds, calls) = row().ok_or_else(|| {
                format!("is damaged: line {number} is not a whole row of the timer's table")
            })?;
            rows.push(Line::new(kind, name, calls, seconds));
        } else if let Some((_, rest)) = line.split_once("Total Execution Time (incl. Kokkos + non-Kokkos):") {
            run_seconds = numbers(rest).next().and_then(amount);
        }
    }
    let run_seconds = run_seconds.ok_or("is damaged: the timer's table has no `Total Execution Time`")?;
    Ok(Imported {
        profile: Sheet::of_lines(run_seconds, rows).into_profile(Source::Timer),
        line: None,
        notes: Vec::new(),
    })
}
