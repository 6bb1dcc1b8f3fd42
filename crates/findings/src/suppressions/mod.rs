//! The user's file of findings to leave out, and which of its lines have been of use.

mod line;
mod offer;

use crate::{Finding, Severity, project};
use kokkoscope_common::{Setting, text, warnings};
use line::Line;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const FILE: Setting = Setting::new(
    "KOKKOSCOPE_DUALVIEW_SUPPRESSIONS",
    "a file name",
    "Leave out the findings that a line of this file matches; each finding prints such a line.",
);

#[derive(Default)]
pub struct Suppressions {
    entries: Vec<Entry>,
    /// Why the file cannot be read, or its first bad line. The good lines still apply.
    pub error: Option<String>,
}

struct Entry {
    line: Line,
    /// The description reads like `known.txt:3: race label=x`.
    description: String,
    is_used: AtomicBool,
}

/// ctest runs each test in a folder of its own, so a relative path is also tried where the shell was, and in the
/// project.
pub fn path_from_settings() -> Option<PathBuf> {
    let given = PathBuf::from(FILE.raw()?);
    let in_shells_folder = std::env::var_os("PWD").map(|folder| Path::new(&folder).join(&given));
    let in_project = std::iter::once_with(|| project::root().map(|root| root.join(&given))).flatten();
    let found = [given.clone()].into_iter().chain(in_shells_folder).chain(in_project).find(|it| it.exists());
    Some(found.unwrap_or(given))
}

impl Suppressions {
    pub fn from_settings() -> Self {
        path_from_settings().map(|path| Self::read(&path)).unwrap_or_default()
    }

    /// A tool that by default leaves the exit status alone only warns of a bad file.
    pub fn from_settings_with_warning() -> Self {
        let all = Self::from_settings();
        if let Some(error) = &all.error {
            warnings::warn(FILE.name(), error);
        }
        all
    }

    fn read(path: &Path) -> Self {
        let mut all = Self::default();
        let lines = text::read_lines(path).unwrap_or_else(|why| {
            all.error = Some(format!("{}: {why}", FILE.name()));
            Vec::new()
        });
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        for (number, text) in lines.iter().map(|(number, text)| (number, text.trim())) {
            match Line::parse(text) {
                _ if text.starts_with('#') => {}
                Ok(line) => {
                    let description = format!("{name}:{number}: {text}");
                    all.entries.push(Entry { line, description, is_used: false.into() });
                }
                Err(why) => _ = all.error.get_or_insert(format!("{}:{number}: {why}", path.display())),
            }
        }
        all
    }

    /// Returns whether a line hides the finding, and gives an error or warning the line that would.
    /// This is slow, since it reads source files.
    pub fn hide(&self, finding: &mut Finding) -> bool {
        let (id, mut is_hidden) = (offer::id_of(finding), false);
        for entry in self.entries.iter().filter(|entry| entry.line.matches(finding, id.as_deref())) {
            entry.is_used.store(true, Relaxed);
            is_hidden = true;
        }
        if finding.severity != Severity::Advice {
            finding.suppressions = vec![offer::line_for(finding, id.as_deref())];
        }
        is_hidden
    }

    /// Whether a line hides every finding of this rule on this label, wherever it is.
    pub fn hide_all(&self, rule: &str, label: &str) -> bool {
        let Some(entry) = self.entries.iter().find(|it| it.line.matches_all(rule, label)) else {
            return false;
        };
        entry.is_used.store(true, Relaxed);
        true
    }

    pub fn unused(&self) -> Vec<String> {
        self.entries.iter().filter(|it| !it.is_used.load(Relaxed)).map(|it| it.description.clone()).collect()
    }
}
