//! Findings as workflow commands of GitHub Actions, which shows each on its line of a pull request.

use crate::{Finding, Severity, text};
use kokkoscope_callsite::SourceLocation;
use kokkoscope_common::text::printable;
use std::path::{Path, PathBuf};

/// Returns the commands for the errors and warnings, or an empty string outside GitHub Actions.
pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return String::new();
    }
    let workspace = std::env::var_os("GITHUB_WORKSPACE").and_then(|it| std::fs::canonicalize(it).ok());
    let alarms = findings.into_iter().filter(|it| it.severity != Severity::Advice);
    alarms.map(|finding| annotation(finding, workspace.as_deref())).collect()
}

fn annotation(finding: &Finding, workspace: Option<&Path>) -> String {
    let location = line_in_checkout(finding, workspace);
    let location = location
        .map(|(file, line)| format!("file={},line={line},", escape_property(&file.to_string_lossy())));
    let message = Vec::from_iter(text::details(finding).iter().map(|line| escape_data(line))).join("%0A");
    let (severity, title) = (finding.severity.name(), escape_property(&text::inert(&finding.heading())));
    format!("::{severity} {}title={title}::{message}\n", location.unwrap_or_default())
}

/// The first frame that is in the checkout, since a line of a library outside it cannot be shown.
fn line_in_checkout(finding: &Finding, workspace: Option<&Path>) -> Option<(PathBuf, u32)> {
    let within = |root: Option<&Path>, code: &SourceLocation| {
        let file = Path::new(code.file.as_ref()?);
        let file = if file.is_relative() { file } else { file.strip_prefix(root?).ok()? };
        Some((file.to_owned(), code.line?))
    };
    finding.locations.iter().find_map(|location| {
        let root = workspace.or(location.project.as_ref().map(Path::new));
        [&location.code].into_iter().chain(&location.callers).find_map(|code| within(root, code))
    })
}

fn escape_data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
