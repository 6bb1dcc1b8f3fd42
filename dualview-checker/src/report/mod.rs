//! Turns what the tracker has found into the file of findings.

pub mod text;
mod wording;

use crate::findings::{Change, Finding, Problem};
use crate::ledger::{Limit, Row};
use crate::names::{Id, Names, Site};
use crate::state::{BySide, Side};
use crate::tracker::Tracker;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::boundary::report_safely;
use kokkoscope_common::clock::Clock;
use kokkoscope_common::{Output, lock};
use kokkoscope_profile::formats::Version;
use kokkoscope_profile::formats::findings::{self as file, File, Format, RegionSyncs, Syncs};
use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wording::Wording;

/// Four syncs each way, in turn.
const PING_PONG_TURNS: u32 = 7;
/// Later ones wait for the report.
const MAX_PRINTED_AT_ONCE: usize = 20;

pub struct Reporter {
    output: Output,
    clock: Clock,
    printed_at_once: AtomicUsize,
}

impl Reporter {
    pub fn new(output: &Output) -> Self {
        Self { output: output.clone(), clock: Clock::start(), printed_at_once: AtomicUsize::new(0) }
    }

    /// Prints one group of findings now, since Kokkos may abort as soon as this event returns.
    #[cold]
    pub fn tell_at_once(&self, group: usize, tracker: &Tracker, names: &Mutex<Names>) {
        if self.printed_at_once.load(Relaxed) >= MAX_PRINTED_AT_ONCE {
            return;
        }
        report_safely(|| {
            let names = &*lock(names);
            let entry =
                Wording { tracker, names, time: self.clock.read() }.entry(&tracker.findings.groups[group]);
            if !tracker.suppressions.hide(&entry.rule, &entry.label) {
                let _ = self.output.print_stderr(text::finding(&entry));
                if self.printed_at_once.fetch_add(1, Relaxed) == 0 {
                    self.write_json(&self.gather(tracker, names, Some("discarded-update")))?;
                }
            }
            Ok(())
        });
    }

    pub fn gather(&self, tracker: &Tracker, names: &Names, partial: Option<&str>) -> File {
        let wording = Wording { tracker, names, time: self.clock.read() };
        let ping_pongs: Vec<_> = tracker.ledger.rows().filter_map(|(id, row)| ping_pong(id, row)).collect();
        let is_real = |finding: &&Finding| {
            let by_kokkos = || finding.stack.as_ref().is_some_and(is_destruction_by_kokkos);
            finding.count > 0 && !(finding.problem == Problem::StaleAccess && by_kokkos())
        };
        let entries = tracker.findings.groups.iter().chain(&ping_pongs).filter(is_real);
        let (hidden, shown): (Vec<_>, _) = entries
            .map(|it| wording.entry(it))
            .partition(|it| tracker.suppressions.hide(&it.rule, &it.label));
        let mut views: Vec<_> =
            tracker.ledger.rows().filter_map(|(id, row)| view(id, row, &wording)).collect();
        views.sort_by_key(|view| most_bytes_first(view.syncs));
        File {
            format: Format::DualView,
            version: Version,
            rank: self.output.rank(),
            partial: partial.map(String::from),
            guard: tracker.is_guarded(),
            events: tracker.counts.events,
            nothing_checked: wording::why_nothing_was_checked(tracker)
                .filter(|_| shown.is_empty())
                .map(String::from),
            suppressed: hidden.iter().map(|entry| entry.count).sum(),
            findings: merge(shown),
            views,
        }
    }

    pub fn write_json(&self, findings: &File) -> io::Result<PathBuf> {
        self.output.write_file(&format!("{}{}", self.output.stem(), file::ENDING), |writer| {
            serde_json::to_writer_pretty(&mut *writer, findings)?;
            writer.write_all(b"\n")
        })
    }
}

/// A view that was made with `SequentialHostInit` runs its destructors without an event.
fn is_destruction_by_kokkos(stack: &Stack) -> bool {
    let names = ["destroy_shared_allocation", "Kokkos::Impl::deallocate<"];
    stack.functions().any(|function| names.iter().any(|name| function.contains(name)))
}

fn most_bytes_first(syncs: Syncs) -> Reverse<u64> {
    Reverse(syncs.to_device.bytes.saturating_add(syncs.to_host.bytes))
}

/// Threads and unrolled loops reach one line through different stacks.
fn merge(entries: Vec<file::Finding>) -> Vec<file::Finding> {
    let (mut merged, mut positions) = (Vec::<file::Finding>::new(), HashMap::new());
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

fn view(id: Id, row: &Row, wording: &Wording<'_>) -> Option<file::View> {
    let mut limits = row.limits.clone();
    limits.extend((row.unpaired > 0).then_some(Limit::Unpaired));
    limits.sort();
    let syncs = |BySide([to_host, to_device]): BySide<_>| Syncs {
        to_device: wording.cost(to_device),
        to_host: wording.cost(to_host),
    };
    let region =
        |&(region, traffic): &_| RegionSyncs { region: wording.names.path(region), syncs: syncs(traffic) };
    let mut regions: Vec<_> = row.regions().map(region).collect();
    regions.sort_by_key(|region| most_bytes_first(region.syncs));
    (row.was_checked || !limits.is_empty()).then(|| file::View {
        label: wording.tracker.ledger.labels.name(id),
        syncs: syncs(BySide(Side::BOTH.map(|side| row.total(side)))),
        regions,
        not_watched: limits.into_iter().map(|limit| limit.explanation().into()).collect(),
    })
}
