//! The report as plain data, which is also the shape of `HOST-PID.dualview.json`.

mod text;
mod wording;

use crate::findings::{Change, Finding, Problem, Severity};
use crate::ledger::{Limit, Row, Traffic};
use crate::names::{Frames, Id, Site};
use crate::stack::Code;
use crate::state::{BySide, Side};
use crate::tracker::Tracker;
use hashbrown::HashMap;
use kokkoscope_common::Output;
use kokkoscope_common::clock::Reading;
use serde::Serialize;
use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use wording::Wording;

/// Four syncs each way, in turn.
const PING_PONG_TURNS: u32 = 7;

#[derive(Serialize)]
pub struct Run {
    pub rank: u32,
    pub partial: Option<&'static str>,
    pub guard: bool,
}

#[derive(Serialize)]
pub struct Report {
    format: &'static str,
    version: u32,
    #[serde(flatten)]
    run: Run,
    events: u64,
    /// Why no findings do not mean a clean run.
    nothing_checked: Option<&'static str>,
    suppressed: u64,
    findings: Vec<Entry>,
    views: Vec<ViewEntry>,
}

#[derive(Serialize)]
struct Entry {
    rule: &'static str,
    severity: Severity,
    label: String,
    count: u64,
    message: String,
    fix: String,
    places: Vec<Place>,
    #[serde(flatten)]
    cost: Option<Cost>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
struct Place {
    role: &'static str,
    description: String,
    region: Option<String>,
    kernel: Option<String>,
    after_kernel: Option<String>,
    before_kernel: Option<String>,
    #[serde(flatten)]
    code: Code,
    callers: Vec<Code>,
}

#[derive(Clone, Copy, Serialize)]
struct Cost {
    syncs: u64,
    bytes: u64,
    seconds: f64,
}

#[derive(Serialize)]
struct ViewEntry {
    label: String,
    #[serde(flatten)]
    flow: Flow,
    regions: Vec<RegionEntry>,
    not_watched: Vec<&'static str>,
}

#[derive(Serialize)]
struct RegionEntry {
    region: Option<String>,
    #[serde(flatten)]
    flow: Flow,
}

#[derive(Clone, Copy, Serialize)]
struct Flow {
    to_device: Cost,
    to_host: Cost,
}

impl Cost {
    fn new(Traffic { syncs, bytes, ticks }: Traffic, time: Reading) -> Self {
        Self { syncs, bytes, seconds: time.ns(ticks) as f64 / 1e9 }
    }
}

impl Flow {
    fn new(traffic: BySide<Traffic>, time: Reading) -> Self {
        Self {
            to_device: Cost::new(traffic[Side::Device], time),
            to_host: Cost::new(traffic[Side::Host], time),
        }
    }

    fn bytes(&self) -> u64 {
        self.to_device.bytes.saturating_add(self.to_host.bytes)
    }
}

/// One finding as text, unless it is suppressed.
pub fn single(finding: &Finding, tracker: &Tracker, frames: &Frames, time: Reading) -> Option<String> {
    let entry = Wording { tracker, frames, time }.entry(finding);
    (!tracker.suppressions.hide(entry.rule, &entry.label)).then(|| text::finding(&entry))
}

impl Report {
    pub fn new(run: Run, tracker: &Tracker, frames: &Frames, time: Reading) -> Self {
        let wording = Wording { tracker, frames, time };

        let ping_pongs: Vec<_> = tracker.ledger.rows().filter_map(|(id, row)| ping_pong(id, row)).collect();
        let is_real = |finding: &&Finding| {
            let by_kokkos = || finding.stack.as_ref().is_some_and(|stack| stack.is_destruction_by_kokkos());
            finding.count > 0 && !(finding.problem == Problem::StaleAccess && by_kokkos())
        };
        let entries = tracker.findings.groups.iter().chain(&ping_pongs).filter(is_real);
        let (hidden, shown): (Vec<_>, _) =
            entries.map(|it| wording.entry(it)).partition(|it| tracker.suppressions.hide(it.rule, &it.label));
        let mut views: Vec<_> =
            tracker.ledger.rows().filter_map(|(id, row)| view_entry(id, row, &wording)).collect();
        views.sort_by_key(|view| Reverse(view.flow.bytes()));
        Self {
            format: "kokkoscope-dualview",
            version: 1,
            run,
            events: tracker.census.events,
            nothing_checked: wording::why_nothing_was_checked(tracker).filter(|_| shown.is_empty()),
            suppressed: hidden.iter().map(|entry| entry.count).sum(),
            findings: merge(shown),
            views,
        }
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|entry| entry.severity == Severity::Error)
    }

    pub fn write_json(&self, out: &Output) -> io::Result<PathBuf> {
        out.write_file(&format!("{}.dualview.json", out.stem()), |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            file.write_all(b"\n")
        })
    }
}

/// Threads and unrolled loops reach one line through different stacks.
fn merge(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut merged, mut positions) = (Vec::<Entry>::new(), HashMap::new());
    for entry in entries {
        let place = entry.places.first().map(|it| (it.code.clone(), it.region.clone(), it.kernel.clone()));
        let position =
            *positions.entry((entry.label.clone(), entry.message.clone(), place)).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(first) => first.count += entry.count,
            None => merged.push(entry),
        }
    }
    merged.sort_by_key(|entry| entry.severity);
    merged
}

fn ping_pong(id: Id, row: &Row) -> Option<Finding> {
    let (to_host, to_device) = (row.total(Side::Host), row.total(Side::Device));
    (row.turns >= PING_PONG_TURNS).then(|| Finding {
        problem: Problem::PingPong,
        row: id,
        side: Side::Host,
        site: Site::default(),
        stack: None,
        cause: Change::default(),
        count: to_host.syncs.min(to_device.syncs),
        traffic: to_host.plus(to_device),
    })
}

fn view_entry(id: Id, row: &Row, Wording { tracker, frames, time }: &Wording<'_>) -> Option<ViewEntry> {
    let mut limits = row.limits.clone();
    limits.extend((row.unpaired > 0).then_some(Limit::Unpaired));
    limits.sort();
    let region =
        |&(region, traffic): &_| RegionEntry { region: frames.path(region), flow: Flow::new(traffic, *time) };
    let mut regions: Vec<_> = row.regions().map(region).collect();
    regions.sort_by_key(|region| Reverse(region.flow.bytes()));
    (row.was_checked || !limits.is_empty()).then(|| ViewEntry {
        label: tracker.ledger.labels.name(id),
        flow: Flow::new(BySide(Side::BOTH.map(|side| row.total(side))), *time),
        regions,
        not_watched: limits.into_iter().map(Limit::explanation).collect(),
    })
}
