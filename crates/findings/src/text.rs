//! The short report for a terminal. The JSON file has what it leaves out.

use crate::{Cost, File, Finding, Severity, Shortlist, Syncs, origin};
use kokkoscope_common::settings::LOADED_MARK;
use kokkoscope_common::text::printable;
use std::collections::BTreeMap;

const MAX_FINDINGS: usize = 20;
const MAX_VIEWS: usize = 10;
const MAX_REGIONS: usize = 3;
const MAX_LABELS: usize = 8;
const MAX_ORIGINS: usize = 5;
const MAX_SUPPRESSIONS: usize = 4;

/// Returns `KokkosP: TOOL: TEXT` as one line.
pub fn line(tool: &str, text: &str) -> String {
    join([prefixed(tool, text)])
}

/// The first findings of a list, and how many more there are.
pub fn findings(tool: &str, list: &[Finding]) -> String {
    let shown: String = list.iter().take(MAX_FINDINGS).map(|it| finding(tool, it)).collect();
    shown + &join(more(list.len(), MAX_FINDINGS, "findings"))
}

/// The lines of the suppressions file that hid nothing. One test or rank among several lists none, since
/// another may need them.
pub fn unused_suppressions(tool: &str, file: &File) -> String {
    let is_alone = origin::test_name().is_none() && file.run.as_ref().is_none_or(|run| run.size <= Some(1));
    if !is_alone || is_under_run() || file.partial.is_some() {
        return String::new();
    }
    join(file.unused_suppressions.iter().map(|line| prefixed(tool, &format!("unused suppression: {line}"))))
}

/// The text reads like `1 error, 0 warnings`.
pub fn errors_and_warnings(list: &Shortlist) -> String {
    format!(
        "{}, {}",
        counted(list.count(Severity::Error), "error"),
        counted(list.count(Severity::Warning), "warning")
    )
}

/// What a summary says of the kernels that were sampled.
pub fn sampled(kernels: u64) -> String {
    format!("{} not fully checked for races; KOKKOSCOPE_SANITIZE=all checks all", counted(kernels, "kernel"))
}

/// The advice, the table of syncs, and the views that were not checked.
/// Under `kokkoscope run`, a clean run leaves the first two to the report.
pub fn transfers(tool: &str, file: &File) -> String {
    let (alarms, advice) = file.list.alarms_and_advice();
    if alarms.is_empty() && is_under_run() {
        return join(limits(tool, file));
    }
    let count = file.list.advice_left_out;
    let left_out = (count > 0).then(|| format!("    smaller items of advice that were left out: {count}"));
    findings(tool, advice) + &join(left_out.into_iter().chain(table(tool, file)).chain(limits(tool, file)))
}

/// `kokkoscope run` prints a summary of all processes.
fn is_under_run() -> bool {
    LOADED_MARK.raw().is_some()
}

fn prefixed(tool: &str, text: &str) -> String {
    format!("KokkosP: {tool}: {text}")
}

fn table(tool: &str, file: &File) -> Vec<String> {
    let synced: Vec<_> = file.views.iter().filter(|view| !view.regions.is_empty()).collect();
    if synced.is_empty() {
        return Vec::new();
    }
    let cell =
        |cost: Cost| format!("{:>9} {:>10} {:>9}", cost.syncs, bytes(cost.bytes), seconds(cost.seconds));
    let row =
        |syncs: Syncs, name: &str| format!("  {}  {}  {name}", cell(syncs.to_device), cell(syncs.to_host));
    let heading = |syncs: &str| format!("{syncs:>9} {:>10} {:>9}", "bytes", "time");
    let mut lines =
        vec![prefixed(tool, "syncs"), format!("  {}  {}  view", heading("to device"), heading("to host"))];
    for view in synced.iter().take(MAX_VIEWS) {
        lines.push(row(view.syncs, &view.label));
        if view.regions.iter().any(|entry| entry.region.is_some()) {
            lines.extend(view.regions.iter().take(MAX_REGIONS).map(|entry| {
                let name = entry.region.as_ref().map_or("outside any region".into(), |it| format!("in {it}"));
                row(entry.syncs, &format!("  {name}"))
            }));
        }
    }
    lines.extend(more(synced.len(), MAX_VIEWS, "views"));
    lines
}

fn limits(tool: &str, file: &File) -> Vec<String> {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for view in &file.views {
        for reason in &view.not_watched {
            labels.entry(reason).or_default().push(format!("\"{}\"", view.label));
        }
    }
    let line = |(reason, labels)| prefixed(tool, &format!("{reason}: {}", some_of(&labels, MAX_LABELS)));
    labels.into_iter().map(line).collect()
}

pub fn finding(tool: &str, finding: &Finding) -> String {
    join(
        [prefixed(tool, &title(finding))]
            .into_iter()
            .chain(details(finding).iter().map(|it| format!("    {it}"))),
    )
}

/// A title reads like `error: race of "x"(3) (2 times)`.
pub fn title(finding: &Finding) -> String {
    let times = if finding.count == 1 { String::new() } else { format!(" ({} times)", finding.count) };
    inert(&format!("{}: {}{times}", finding.severity.name(), finding.heading()))
}

/// The lines below the title. Each starts with words of ours, so that no label can pass for a command to a CI system.
pub fn details(finding: &Finding) -> Vec<String> {
    let mut lines = vec![finding.message.clone()];
    let mut last_callers = None;
    for location in &finding.locations {
        lines.push(format!("{}: {}", location.role, location.description));
        if last_callers == Some(&location.callers) && location.callers.len() > 1 {
            lines.push("    called as above".into());
        } else {
            lines.extend(
                location.callers.iter().map(|caller| format!("    called {}", location.describe(caller))),
            );
        }
        last_callers = Some(&location.callers);
    }
    lines.push(format!("fix: {}", finding.fix));
    let consequences = finding.consequence_lines();
    if !consequences.is_empty() {
        lines.push("probably from the same cause:".into());
    }
    lines.extend(consequences.iter().map(|line| format!("    {line}")));
    if !finding.origins.is_empty() {
        lines.push(format!("made by: {}", some_of(&finding.origins, MAX_ORIGINS)));
    }
    let suppressions = finding.all_suppressions();
    lines.extend(suppressions.iter().take(MAX_SUPPRESSIONS).map(|line| format!("suppress with: {line}")));
    lines.extend(more(suppressions.len(), MAX_SUPPRESSIONS, "suppressions"));
    lines.iter().map(|line| inert(line)).collect()
}

/// The text reads like `a, b and 3 more`.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a String>, most: usize) -> String {
    let names = Vec::from_iter(names.into_iter().map(String::as_str));
    let rest = names.len().checked_sub(most + 1).map(|rest| format!(" and {} more", rest + 1));
    names[..names.len().min(most)].join(", ") + &rest.unwrap_or_default()
}

/// Escapes a line for terminals and logs. A log of GitHub Actions takes `##[` for a command anywhere in a line.
pub fn inert(line: &str) -> String {
    printable(line).replace("##[", "##\\[")
}

fn join(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("{}\n", inert(&line))).collect()
}

fn more(count: usize, shown: usize, what: &str) -> Option<String> {
    (count > shown).then(|| format!("    {what} that only the JSON file lists: {}", count - shown))
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn bytes(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024_f64.powi(power as i32))
        }
    }
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.2} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}
