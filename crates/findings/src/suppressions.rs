//! The user's list of findings to leave out: lines of `rule:label`, where `*` matches any text.

use crate::RULES;
use kokkoscope_common::{Setting, text, warnings};
use std::path::Path;

pub const FILE: Setting = Setting::new(
    "KOKKOSCOPE_DUALVIEW_SUPPRESSIONS",
    "a file name",
    "Leave out the findings that a line RULE:LABEL of this file matches; * matches any text.",
);

#[derive(Default)]
pub struct Suppressions(Vec<(String, String)>);

impl Suppressions {
    pub fn from_settings() -> Self {
        let Some(path) = FILE.raw() else { return Self::default() };
        let path = Path::new(&path);
        let lines = text::read_lines(path).unwrap_or_else(|why| {
            warnings::warn(FILE.name(), format_args!("{}: {why}; nothing is suppressed", FILE.name()));
            Vec::new()
        });
        let entries = lines.iter().filter(|(_, line)| !line.trim().starts_with('#'));
        Self(entries.filter_map(|(number, line)| parse(line).or_else(|| refuse(path, *number))).collect())
    }

    pub fn hide(&self, rule: &str, label: &str) -> bool {
        let label = text::printable(label);
        self.0.iter().any(|(rules, labels)| matches(rules, rule) && matches(labels, &label))
    }
}

fn parse(line: &str) -> Option<(String, String)> {
    let (rule, label) = line.split_once(':').map(|(rule, label)| (rule.trim(), label.trim()))?;
    let is_valid = !label.is_empty() && RULES.iter().any(|known| matches(rule, known));
    is_valid.then(|| (rule.to_owned(), label.to_owned()))
}

fn refuse<T>(path: &Path, line: usize) -> Option<T> {
    let (path, rules) = (path.display(), RULES.join(", "));
    let message =
        format!("{path}:{line}: expected RULE:LABEL, with * or one of {rules}; such lines are ignored");
    warnings::warn("bad suppression", message);
    None
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, last)) = pattern.rsplit_once('*') else { return pattern == text };
    let mut parts = head.split('*');
    let middle = parts.next().and_then(|first| text.strip_prefix(first)?.strip_suffix(last));
    middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
