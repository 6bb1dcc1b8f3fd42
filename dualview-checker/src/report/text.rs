//! The short report for a terminal. The JSON file has what it leaves out.

use crate::guard::GUARD;
use kokkoscope_common::text::printable;
use kokkoscope_profile::formats::findings::{Cost, File, Finding, Severity, Syncs};
use std::collections::BTreeMap;
use std::path::Path;

const PREFIX: &str = "KokkosP: dualview-checker:";
const MAX_FINDINGS: usize = 20;
const MAX_VIEWS: usize = 10;
const MAX_REGIONS: usize = 3;
const MAX_LABELS: usize = 8;

pub fn whole(file: &File, json: Option<&Path>) -> String {
    let mut text = join([summary(file)]);
    text.extend(file.list.findings.iter().take(MAX_FINDINGS).map(finding));
    let mut lines = Vec::from_iter(more(file.list.findings.len(), MAX_FINDINGS, "findings"));
    let left_out = file.list.advice_left_out;
    lines.extend(
        (left_out > 0).then(|| format!("    smaller items of advice that were left out: {left_out}")),
    );
    lines.extend(table(file));
    lines.extend(limits(file));
    if !file.guard && file.nothing_checked.is_none() {
        lines.push(format!("{PREFIX} plain reads and writes were not watched; set {}=1", GUARD.name()));
    }
    lines.extend(json.map(|path| format!("{PREFIX} wrote {}", path.display())));
    text + &join(lines)
}

fn summary(file: &File) -> String {
    let rank = if file.rank == 0 { String::new() } else { format!(" rank {}:", file.rank) };
    if let Some(why) = &file.nothing_checked {
        return format!("{PREFIX}{rank} nothing was checked: {why}");
    }
    let count =
        |severity| file.list.findings.iter().filter(|entry| entry.severity == severity).count() as u64;
    let suppressed =
        if file.suppressed == 0 { String::new() } else { format!(", {} suppressed", file.suppressed) };
    format!(
        "{PREFIX}{rank} {}, {}, {} advice{suppressed} in {}",
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
        count(Severity::Advice),
        counted(file.events, "DualView event"),
    )
}

fn table(file: &File) -> Vec<String> {
    let synced: Vec<_> = file.views.iter().filter(|view| !view.regions.is_empty()).collect();
    if synced.is_empty() {
        return Vec::new();
    }
    let cell =
        |cost: Cost| format!("{:>9} {:>10} {:>9}", cost.syncs, bytes(cost.bytes), seconds(cost.seconds));
    let row = |flow: Syncs, name: &str| format!("  {}  {}  {name}", cell(flow.to_device), cell(flow.to_host));
    let heading = |syncs: &str| format!("{syncs:>9} {:>10} {:>9}", "bytes", "time");
    let mut lines =
        vec![format!("{PREFIX} syncs"), format!("  {}  {}  view", heading("to device"), heading("to host"))];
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

fn limits(file: &File) -> Vec<String> {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for view in &file.views {
        for reason in &view.not_watched {
            labels.entry(reason).or_default().push(format!("\"{}\"", view.label));
        }
    }
    let line = |(reason, labels): (_, Vec<_>)| {
        let shown = labels[..labels.len().min(MAX_LABELS)].join(", ");
        let rest = labels.len().checked_sub(MAX_LABELS + 1).map(|rest| format!(" and {} more", rest + 1));
        format!("{PREFIX} {reason}: {shown}{}", rest.unwrap_or_default())
    };
    labels.into_iter().map(line).collect()
}

pub(super) fn finding(entry: &Finding) -> String {
    let Finding { rule, label, message, fix, .. } = entry;
    let severity = entry.severity.name();
    let times = if entry.count == 1 { String::new() } else { format!(" ({} times)", entry.count) };
    let mut lines =
        vec![format!("{PREFIX} {severity}: {rule} of \"{label}\"{times}"), format!("    {message}")];
    for place in &entry.places {
        lines.push(format!("    {}: {}", place.role, place.description));
        lines.extend(place.callers.iter().map(|caller| format!("        called {}", caller.description())));
    }
    lines.push(format!("    fix: {fix}"));
    let consequences = entry.consequence_lines();
    lines.extend((!consequences.is_empty()).then(|| "    probably from the same cause:".into()));
    lines.extend(consequences.iter().map(|line| format!("        {line}")));
    join(lines)
}

fn join(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("{}\n", printable(&line))).collect()
}

fn more(count: usize, shown: usize, what: &str) -> Option<String> {
    (count > shown).then(|| format!("    {what} that only the JSON file lists: {}", count - shown))
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn bytes(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024_f64.powi(power as i32))
        }
    }
}

pub(super) fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.2} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}
