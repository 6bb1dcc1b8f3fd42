//! The lines of the user's source around a place.

use hashbrown::HashMap;
use kokkoscope_callsite::Code;
use kokkoscope_common::text::printable;
use serde::Serialize;
use std::time::SystemTime;

const LINES_AROUND: usize = 5;
const MOST_COLUMNS: usize = 200;
const MOST_FILE_BYTES: u64 = 16 << 20;

/// Reads each file once.
#[derive(Default)]
pub(crate) struct Sources(HashMap<String, Result<(String, SystemTime), &'static str>>);

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Excerpt {
    Lines {
        first: usize,
        lines: Vec<String>,
    },
    /// Follows the file's name.
    Lacking(&'static str),
}

fn read(path: &str) -> Option<(String, SystemTime)> {
    let facts = std::fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MOST_FILE_BYTES)?;
    Some((String::from_utf8_lossy(&std::fs::read(path).ok()?).into(), facts.modified().ok()?))
}

impl Sources {
    /// `None` if the code has no line.
    pub fn around(&mut self, code: &Code, built: Option<SystemTime>) -> Option<Excerpt> {
        let (path, line) = (code.file.as_deref()?, code.line? as usize);
        Some(match self.0.entry_ref(path).or_insert_with(|| read(path).ok_or("cannot be read here")) {
            Err(why) => Excerpt::Lacking(why),
            Ok((_, changed)) if built.is_none_or(|built| *changed > built) => {
                Excerpt::Lacking("has changed since the build")
            }
            Ok((text, _)) => {
                let first = line.saturating_sub(LINES_AROUND).max(1);
                let lines =
                    text.trim_start_matches('\u{feff}').lines().take(line + LINES_AROUND).skip(first - 1);
                let shown =
                    |line: &str| printable(&line.replace('\t', "    ")).chars().take(MOST_COLUMNS).collect();
                Excerpt::Lines { first, lines: lines.map(shown).collect() }
            }
        })
    }
}
