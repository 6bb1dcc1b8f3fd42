//! The line that suppresses one finding and no other.
//!
//! A label and a function do not tell an old bug from a new one beside it, and a line number changes with each
//! edit above it. So the line also has an id, which is a hash of the source text of the finding's accesses.

use super::line::quoted;
use crate::{Finding, Location};
use std::fs;

pub(super) fn line_for(finding: &Finding, id: Option<&str>) -> String {
    let location = finding.locations.first();
    // The line must also work in another checkout.
    let file = location.and_then(Location::file_in_project);
    let file = file.and_then(|file| if file.starts_with('/') { file.rsplit('/').next() } else { Some(file) });
    let fields = [
        ("label", Some(&*finding.label)),
        ("function", location.and_then(|it| it.code.function.as_deref())),
        ("file", file),
        ("id", id),
    ];
    let fields = fields.iter().filter_map(|(key, value)| Some(format!(" {key}={}", quoted((*value)?))));
    finding.rule.clone() + &String::from_iter(fields)
}

/// Returns `None` for a program without line tables.
pub(super) fn id_of(finding: &Finding) -> Option<String> {
    let mut statements = Vec::from_iter(finding.accesses().filter_map(statement));
    // Which of two racing accesses comes first depends on the input.
    statements.sort();
    // This is FNV-1a. Users store the ids, so the hash must never change.
    let add = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    (!statements.is_empty()).then(|| format!("{:08x}", statements.join("\n").bytes().fold(0x811c_9dc5, add)))
}

/// Returns the line's text without spaces, and how many lines above it have the same text.
/// Without the source, the line's number stands in.
fn statement(location: &Location) -> Option<String> {
    let (file, number) = (location.code.file.as_ref()?, location.code.line? as usize);
    let source = fs::read(file).unwrap_or_default();
    let source = String::from_utf8_lossy(&source);
    let mut lines =
        Vec::from_iter(source.lines().take(number).map(|it| String::from_iter(it.split_whitespace())));
    let Some(text) = lines.pop().filter(|_| lines.len() + 1 == number) else {
        return Some(number.to_string());
    };
    Some(format!("{text} {}", lines.iter().filter(|&line| *line == text).count()))
}

#[cfg(test)]
mod tests {
    use super::super::line::Line;
    use super::*;
    use crate::Severity;
    use kokkoscope_callsite::SourceLocation;
    use proptest::prelude::*;

    fn finding(label: &str, function: &str, file: &str, line: u32) -> Finding {
        let code = SourceLocation {
            function: Some(function.into()),
            file: Some(file.into()),
            line: Some(line),
            address: None,
        };
        Finding::new(
            "race",
            Severity::Error,
            label.into(),
            "".into(),
            "".into(),
            vec![Location { code, ..<_>::default() }],
        )
    }

    fn id_in(source: &str, line: u32) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, source).unwrap();
        id_of(&finding("x", "f", file.path().to_str().unwrap(), line)).unwrap()
    }

    #[test]
    fn an_id_outlasts_edits_around_its_line_and_tells_equal_lines_apart() {
        let id = id_in("x(0) += 1;\n", 1);
        assert_eq!(id, "bd18057e");
        assert_eq!(id_in("// Sums.\r\n\r\n\tx( 0 ) += 1;\r\ny();\r\n", 3), id);
        assert_ne!(id_in("x(1) += 1;\n", 1), id);
        assert_ne!(id_in("x(0) += 1;\nx(0) += 1;\n", 2), id);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn the_offered_line_is_one_line_and_hides_its_finding(
            label in r#"[a *:="\\#\[\n\x1bé]{0,8}"#, function in "[a:() <*]{1,8}", file in "[a/ .#]{0,8}a",
        ) {
            let finding = finding(&label, &function, &file, 3);
            let id = id_of(&finding);
            let text = line_for(&finding, id.as_deref());
            prop_assert_eq!(crate::text::inert(&text), text.as_str());
            prop_assert!(Line::parse(&text).unwrap().matches(&finding, id.as_deref()), "{}", text);
        }
    }
}
