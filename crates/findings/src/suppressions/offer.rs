//! The line that suppresses one finding and no other.
//!
//! A label and a function do not tell an old bug from a new one beside it, and a line number changes with each
//! edit above it. So the line also has an id, which is a hash of the source text of the finding's accesses.

use super::line::quoted;
use crate::{Finding, Location};
use std::fs;

pub(super) fn line_for(finding: &Finding, id: Option<&str>) -> String {
    let place = finding.places.first();
    let fields = [
        ("label", Some(&*finding.label)),
        ("function", place.and_then(|it| it.code.function.as_deref())),
        ("file", place.and_then(Location::file_in_project)),
        ("id", id),
    ];
    let fields = fields.iter().filter_map(|(key, value)| Some(format!(" {key}={}", quoted((*value)?))));
    finding.rule.clone() + &String::from_iter(fields)
}

/// `None` for a program without line tables.
pub(super) fn id_of(finding: &Finding) -> Option<String> {
    let mut statements = Vec::from_iter(finding.accesses().filter_map(statement));
    // Which of two racing accesses comes first depends on the input.
    statements.sort();
    // This is FNV-1a. Users store the ids, so the hash must never change.
    let add = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    (!statements.is_empty()).then(|| format!("{:08x}", statements.join("\n").bytes().fold(0x811c_9dc5, add)))
}

/// The line's text without spaces, and how many lines above it have the same. Without the source, it is the line's number.
fn statement(place: &Location) -> Option<String> {
    let (file, number) = (place.code.file.as_ref()?, place.code.line? as usize);
    let source = fs::read(file).unwrap_or_default();
    let source = String::from_utf8_lossy(&source);
    let mut lines =
        Vec::from_iter(source.lines().take(number).map(|it| String::from_iter(it.split_whitespace())));
    let Some(text) = lines.pop().filter(|_| lines.len() + 1 == number) else {
        return Some(number.to_string());
    };
    Some(format!("{text} {}", lines.iter().filter(|&line| *line == text).count()))
}
