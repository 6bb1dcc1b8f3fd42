//! Reads the lines of the user's source around a location.
//!
//! Pages get mailed around, so the lines go to a script beside the page, which the page loads by name.

use hashbrown::HashMap;
use kokkoscope_callsite::SourceLocation;
use kokkoscope_common::text::printable;
use serde::Serialize;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

const LINES_AROUND: usize = 5;
/// A label is the first argument of its call, so it is on the first line or the next.
const LINES_OF_A_CALL: usize = 2;
const UNREADABLE: &str = "cannot be read here";
const MOST_COLUMNS: usize = 200;
const MOST_FILE_BYTES: u64 = 16 << 20;

/// Reads each file once, and keeps the excerpts.
#[derive(Default)]
pub(crate) struct SourceReader {
    files: HashMap<String, Result<(String, SystemTime), &'static str>>,
    pub excerpts: Vec<Excerpt>,
}

#[derive(Serialize)]
pub(crate) struct Excerpt {
    first: usize,
    lines: Vec<String>,
}

/// What the page itself holds of an excerpt.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Reference {
    Position(usize),
    /// These words follow the file's name, and say why there is no excerpt.
    Lacking(&'static str),
}

/// The script that gives a page its lines of source.
pub struct SourceFile {
    /// The name is a hash of the content, so that no page shows the lines of another, and a page may be
    /// renamed.
    pub name: String,
    pub content: String,
}

fn read(path: &str) -> Option<(String, SystemTime)> {
    let facts = std::fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MOST_FILE_BYTES)?;
    Some((String::from_utf8_lossy(&std::fs::read(path).ok()?).into(), facts.modified().ok()?))
}

impl SourceReader {
    /// Whether the statement at this line can be read, and has the text in quotes.
    pub fn quotes(&mut self, code: &SourceLocation, text: &str) -> bool {
        let (Some(path), Some(line)) = (code.file.as_deref(), code.line) else { return false };
        let Ok((source, _)) = self.files.entry_ref(path).or_insert_with(|| read(path).ok_or(UNREADABLE))
        else {
            return false;
        };
        let quoted = format!("\"{text}\"");
        let mut statement = source.lines().skip((line as usize).saturating_sub(1)).take(LINES_OF_A_CALL);
        statement.any(|line| line.contains(&quoted))
    }

    /// Keeps an excerpt around the code's line. Returns `None` if the code has no line.
    pub fn around(&mut self, code: &SourceLocation, built: Option<SystemTime>) -> Option<Reference> {
        let (path, line) = (code.file.as_deref()?, code.line? as usize);
        Some(match self.files.entry_ref(path).or_insert_with(|| read(path).ok_or(UNREADABLE)) {
            Err(why) => Reference::Lacking(why),
            Ok((_, changed)) if built.is_none_or(|built| *changed > built) => {
                Reference::Lacking("has changed since the build")
            }
            Ok((text, _)) => {
                let first = line.saturating_sub(LINES_AROUND).max(1);
                let lines =
                    text.trim_start_matches('\u{feff}').lines().take(line + LINES_AROUND).skip(first - 1);
                let shown =
                    |line: &str| printable(&line.replace('\t', "    ")).chars().take(MOST_COLUMNS).collect();
                self.excerpts.push(Excerpt { first, lines: lines.map(shown).collect() });
                Reference::Position(self.excerpts.len() - 1)
            }
        })
    }

    /// Returns `None` if there is no excerpt.
    pub fn file(&self) -> Option<SourceFile> {
        let data =
            serde_json::json!({ "format": "kokkoscope-source", "version": 1, "excerpts": self.excerpts });
        let content = format!(
            "// Lines of source code for a Kokkoscope page in this folder.\nreceiveSource({data});\n"
        );
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        let name = format!("source-{:016x}.js", hasher.finish());
        (!self.excerpts.is_empty()).then_some(SourceFile { name, content })
    }
}
