//! The file of patterns.

use kokkoscope_common::{text, warnings};
use regex::bytes::{Regex, RegexBuilder};
use std::path::Path;

pub struct Patterns(Vec<Regex>);

impl Patterns {
    /// A bad line gets a warning and is left out. A file without a good line is an error.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (name, mut patterns) = (path.display(), Vec::new());
        for (number, line) in &text::read_lines(path)? {
            match compile(line) {
                Ok(pattern) => patterns.push(pattern),
                Err(error) => {
                    // The lines before the last draw the pattern with a pointer under it.
                    let error = error.to_string();
                    let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    warnings::once(format!("{name}:{number}: the pattern \"{line}\" is left out: {why}"));
                }
            }
        }
        if patterns.is_empty() { Err(format!("{name} has no usable pattern")) } else { Ok(Self(patterns)) }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn match_any(&self, label: &[u8]) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(label))
    }
}

/// Space around a pattern is invisible in an editor, so the line matches with and without it.
fn compile(line: &str) -> Result<Regex, regex::Error> {
    // The line is first compiled alone, since inside a group `a)(b` would pass for a pattern.
    build(line)?;
    let trimmed = Some(line.trim()).filter(|&trimmed| trimmed != line && build(trimmed).is_ok());
    let other = trimmed.map(|trimmed| format!("|(?:{trimmed})")).unwrap_or_default();
    build(&format!(r"\A(?:(?:{line}){other})\z"))
}

/// As in C++, `.` is one byte, and `\<` and `\>` are plain brackets, not the edges of a word.
fn build(pattern: &str) -> Result<Regex, regex::Error> {
    let parts: Vec<_> =
        pattern.split(r"\\").map(|part| part.replace(r"\<", "<").replace(r"\>", ">")).collect();
    RegexBuilder::new(&parts.join(r"\\")).unicode(false).dot_matches_new_line(true).build()
}
