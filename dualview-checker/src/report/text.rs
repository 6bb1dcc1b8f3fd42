//! The short report for a terminal. The JSON file has what it leaves out.

use super::{Cost, Entry, Flow, Report};
use crate::findings::Severity;
use kokkoscope_common::text::printable;
use std::collections::BTreeMap;
use std::path::Path;

const PREFIX: &str = "KokkosP: dualview-checker:";
const MAX_FINDINGS: usize = 20;
const MAX_VIEWS: usize = 10;
const MAX_REGIONS: usize = 3;
const MAX_LABELS: usize = 8;

impl Report {
    pub fn text(&self, json: Option<&Path>) -> String {
        let mut text = join([self.summary()]);
        text.extend(self.findings.iter().take(MAX_FINDINGS).map(finding));
        let mut lines = Vec::from_iter(more(self.findings.len(), MAX_FINDINGS, "findings"));
        lines.extend(self.table());
        lines.extend(self.limits());
        if !self.run.guard && self.nothing_checked.is_none() {
            lines.push(format!(
                "{PREFIX} plain reads and writes were not watched; set {}=1",
                crate::GUARD.name()
            ));
        }
        lines.extend(json.map(|path| format!("{PREFIX} wrote {}", path.display())));
        text + &join(lines)
    }

    fn summary(&self) -> String {
        let rank = if self.run.rank == 0 { String::new() } else { format!(" rank {}:", self.run.rank) };
        if let Some(why) = self.nothing_checked {
            return format!("{PREFIX}{rank} nothing was checked: {why}");
        }
        let count = |severity| self.findings.iter().filter(|entry| entry.severity == severity).count() as u64;
        let suppressed =
            if self.suppressed == 0 { String::new() } else { format!(", {} suppressed", self.suppressed) };
        format!(
            "{PREFIX}{rank} {}, {}, {} advice{suppressed} in {}",
            counted(count(Severity::Error), "error"),
            counted(count(Severity::Warning), "warning"),
            count(Severity::Advice),
            counted(self.events, "DualView event"),
        )
    }

    fn table(&self) -> Vec<String> {
        let synced: Vec<_> = self.views.iter().filter(|view| !view.regions.is_empty()).collect();
        if synced.is_empty() {
            return Vec::new();
        }
        let cell =
            |cost: Cost| format!("{:>9} {:>10} {:>9}", cost.syncs, bytes(cost.bytes), seconds(cost.seconds));
        let row =
            |flow: Flow, name: &str| format!("  {}  {}  {name}", cell(flow.to_device), cell(flow.to_host));
        let heading = |syncs: &str| format!("{syncs:>9} {:>10} {:>9}", "bytes", "time");
        let mut lines = vec![
            format!("{PREFIX} syncs"),
            format!("  {}  {}  view", heading("to device"), heading("to host")),
        ];
        for view in synced.iter().take(MAX_VIEWS) {
            lines.push(row(view.flow, &view.label));
            if view.regions.iter().any(|entry| entry.region.is_some()) {
                lines.extend(view.regions.iter().take(MAX_REGIONS).map(|entry| {
                    let name =
                        entry.region.as_ref().map_or("outside any region".into(), |it| format!("in {it}"));
                    row(entry.flow, &format!("  {name}"))
                }));
            }
        }
        lines.extend(more(synced.len(), MAX_VIEWS, "views"));
        lines
    }

    fn limits(&self) -> Vec<String> {
        let mut labels = BTreeMap::<_, Vec<_>>::new();
        for view in &self.views {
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
}

pub(super) fn finding(entry: &Entry) -> String {
    let Entry { rule, label, message, fix, .. } = entry;
    let severity = format!("{:?}", entry.severity).to_lowercase();
    let times = if entry.count == 1 { String::new() } else { format!(" ({} times)", entry.count) };
    let mut lines =
        vec![format!("{PREFIX} {severity}: {rule} of \"{label}\"{times}"), format!("    {message}")];
    for place in &entry.places {
        lines.push(format!("    {}: {}", place.role, place.description));
        lines.extend(place.callers.iter().map(|caller| format!("        called {}", caller.description())));
    }
    lines.push(format!("    fix: {fix}"));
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
