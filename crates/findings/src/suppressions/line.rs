//! One line of a suppressions file: `RULE:LABEL`, or `RULE KEY=VALUE ...`. In each part, `*` matches any text.

use crate::{Finding, Location, RULES};
use kokkoscope_common::text::printable;

const KEYS: &str = "label, function, file and id";

#[derive(Default)]
pub(super) struct Line {
    rule: String,
    label: Option<String>,
    function: Option<String>,
    file: Option<String>,
    id: Option<String>,
}

impl Line {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (rule, rest) = text.split_at(text.find([':', ' ', '\t']).unwrap_or(text.len()));
        if !RULES.iter().any(|known| matches(rule, known)) {
            return Err(format!("a line starts with * or a rule: {}", RULES.join(", ")));
        }
        let (mut line, mut rest) = (Self { rule: rule.into(), ..Self::default() }, rest.trim_start());
        if let Some(label) = rest.strip_prefix(':').map(str::trim).filter(|label| !label.is_empty()) {
            return Ok(Self { label: Some(label.into()), ..line });
        }
        loop {
            let (key, value) = rest
                .split_once('=')
                .ok_or(format!("after the rule comes :LABEL, or KEY=VALUE for {KEYS}"))?;
            let field = match key {
                "label" => &mut line.label,
                "function" => &mut line.function,
                "file" => &mut line.file,
                "id" => &mut line.id,
                _ => return Err(format!("the keys are {KEYS}; put a value with spaces in double quotes")),
            };
            let (value, after) = split_value(value).ok_or(format!("{key} has no whole value"))?;
            if field.replace(value).is_some() {
                return Err(format!("{key} is given twice"));
            }
            rest = after.trim_start();
            if rest.is_empty() || rest.starts_with('#') {
                return Ok(line);
            }
        }
    }

    pub fn matches(&self, finding: &Finding, id: Option<&str>) -> bool {
        let has_location = self.function.is_some() || self.file.is_some();
        self.matches_names(&finding.rule, &finding.label)
            && (!has_location || finding.accesses().any(|location| self.matches_location(location)))
            && self.id.as_ref().is_none_or(|own| id == Some(own))
    }

    pub fn matches_all(&self, rule: &str, label: &str) -> bool {
        [&self.function, &self.file, &self.id].iter().all(|it| it.is_none())
            && self.matches_names(rule, label)
    }

    fn matches_names(&self, rule: &str, label: &str) -> bool {
        matches(&self.rule, rule) && self.label.as_ref().is_none_or(|own| matches(own, &printable(label)))
    }

    /// A file is named by the end of its path, and a function with or without its class.
    fn matches_location(&self, location: &Location) -> bool {
        let is_end_of = |pattern: &Option<String>, name: &Option<String>, separator: &str| {
            let Some(pattern) = pattern else { return true };
            let Some(name) = name.as_deref().map(printable) else { return false };
            let ends = name.match_indices(separator).map(|(at, _)| &name[at + separator.len()..]);
            ends.chain([&*name]).any(|end| matches(pattern, end))
        };
        is_end_of(&self.function, &location.code.function, "::")
            && is_end_of(&self.file, &location.code.file, "/")
    }
}

/// Writes a value so that [`split_value`] reads it back.
pub(super) fn quoted(value: &str) -> String {
    let value = printable(value);
    let is_plain = !value.is_empty() && !value.contains(|it: char| it.is_whitespace() || "\"#".contains(it));
    // A log of GitHub Actions takes `##[` for a command.
    if is_plain { value.into() } else { serde_json::Value::from(value).to_string().replace('#', "\\u0023") }
}

/// Splits a word or a JSON string from what follows it.
fn split_value(text: &str) -> Option<(String, &str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        return Some((strings.next()?.ok()?, &text[strings.byte_offset()..]));
    }
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    (!word.is_empty()).then(|| (word.into(), rest))
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, last)) = pattern.rsplit_once('*') else { return pattern == text };
    let mut parts = head.split('*');
    let middle = parts.next().and_then(|first| text.strip_prefix(first)?.strip_suffix(last));
    middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
