//! Turns what the tracker has found into the file of findings.

mod fold;
mod terminal;
mod wording;

pub use terminal::{TOOL, whole_text};

use crate::tracker::{BySide, Id, Limit, Names, Problem, RawFinding, RawLocation, Row, Side, Tracker};
use kokkoscope_common::boundary::report_safely;
use kokkoscope_common::clock::Clock;
use kokkoscope_common::runtime::catch_signals;
use kokkoscope_common::{Output, lock};
use kokkoscope_findings::advice::PING_PONG_TURNS;
use kokkoscope_findings::sanitizer::Unchecked;
use kokkoscope_findings::{self as file, File, Format, RegionSyncs, Syncs, text};
use kokkoscope_profile::Run;
use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wording::Wording;

/// Later findings wait for the report.
const MAX_PRINTED_AT_ONCE: usize = 20;

pub struct Reporter {
    output: Output,
    clock: Clock,
    run: Run,
    pub unchecked: Unchecked,
    printed_at_once: AtomicUsize,
    /// How many different errors and warnings there have been.
    alarms: AtomicUsize,
}

impl Reporter {
    pub fn new(output: &Output) -> Self {
        kokkoscope_mpi::world::ask();
        let clock = Clock::start();
        let run = Run::of_this_process(output.launcher(), clock.start_unix_ns);
        let (unchecked, printed_at_once, alarms) = Default::default();
        Self { output: output.clone(), clock, run, unchecked, printed_at_once, alarms }
    }

    /// Saves the file now, since a program that has read stale data is likely to crash,
    /// or to be killed when another rank does.
    #[cold]
    pub fn save_at_once(&self, index: usize, tracker: &Tracker, names: &Mutex<Names>, has_guard: bool) {
        let (finding, alarms) = (&tracker.findings.all[index], self.alarms.fetch_add(1, Relaxed) + 1);
        if alarms == 1 {
            catch_signals();
            kokkoscope_mpi::report_at_abort();
        }
        // Kokkos may abort as soon as this event returns, with a message that names no line.
        let is_printed = finding.problem == Problem::DiscardedUpdate
            && self.printed_at_once.fetch_add(1, Relaxed) < MAX_PRINTED_AT_ONCE;
        // Each save resolves all findings again, so a long list is saved ever more seldom.
        if !is_printed && alarms > MAX_PRINTED_AT_ONCE && !alarms.is_power_of_two() {
            return;
        }
        report_safely(|| {
            let names = &*lock(names);
            let mut finding = Wording { tracker, names, time: self.clock.read() }.finding(finding);
            if is_printed && !tracker.suppressions.hide(&mut finding) {
                let _ = self.output.print_stderr(text::finding(TOOL, &finding));
            }
            self.gather(tracker, names, has_guard, Some(&finding.rule)).write(&self.output).map(drop)
        });
    }

    pub fn gather(&self, tracker: &Tracker, names: &Names, has_guard: bool, partial: Option<&str>) -> File {
        let wording = Wording { tracker, names, time: self.clock.read() };
        let ping_pongs: Vec<_> = tracker.rows.iter().filter_map(|(id, row)| ping_pong(id, row)).collect();
        let all = tracker.findings.all.iter().chain(&ping_pongs);
        let all = all.filter(|it| it.count > 0 && !is_work_of_kokkos(it));
        let mut shown = Vec::from_iter(all.map(|it| (wording.finding(it), it.events_before)));
        let hidden = Vec::from_iter(shown.extract_if(.., |(it, _)| tracker.suppressions.hide(it)));
        let mut views: Vec<_> = tracker.rows.iter().filter_map(|(id, row)| view(id, row, &wording)).collect();
        views.sort_by_key(|view| most_bytes_first(view.syncs));
        let synced_bytes =
            views.iter().fold(0, |sum: u64, view| sum.saturating_add(most_bytes_first(view.syncs).0));
        let run = kokkoscope_mpi::world::run_so_far(&self.run, wording.time.elapsed_ns);
        let lack_of_events = wording::why_nothing_was_checked(tracker).filter(|_| shown.is_empty());
        File {
            partial: partial.map(String::from),
            guard: has_guard,
            events: tracker.counts.events,
            nothing_checked: self.unchecked.why().or(lack_of_events).map(String::from),
            suppressed: hidden.iter().map(|(finding, _)| finding.count).sum(),
            unused_suppressions: tracker.suppressions.unused(),
            suppressions_error: tracker.suppressions.error.clone(),
            list: fold::shorten(shown, synced_bytes),
            views,
            ..File::new(Format::DualView, run)
        }
    }
}

/// Kokkos itself makes two kinds of access that the guard would take for the program's.
/// A view that was made with `SequentialHostInit` runs its destructors without an event, and a
/// `realloc` to the same size zeroes one side and marks none.
fn is_work_of_kokkos(finding: &RawFinding) -> bool {
    let is_in = |location: Option<&RawLocation>, names: &[&str]| {
        let mut functions =
            location.and_then(|it| it.stack.as_ref()).into_iter().flat_map(|it| it.functions());
        finding.events_before.is_some()
            && functions.any(|function| names.iter().any(|name| function.contains(name)))
    };
    is_in(Some(&finding.at), &["destroy_shared_allocation", "Kokkos::Impl::deallocate"])
        || is_in(finding.cause.1.as_ref(), &["impl_realloc"])
}

fn most_bytes_first(syncs: Syncs) -> Reverse<u64> {
    Reverse(syncs.to_device.bytes.saturating_add(syncs.to_host.bytes))
}

fn ping_pong(id: Id, row: &Row) -> Option<RawFinding> {
    let (to_host, to_device) = (row.total(Side::Host), row.total(Side::Device));
    (row.turns >= PING_PONG_TURNS).then(|| RawFinding {
        count: to_host.syncs.min(to_device.syncs),
        syncs: to_host.plus(to_device),
        ..RawFinding::new(Problem::PingPong, id, Side::Host, RawLocation::default())
    })
}

fn view(id: Id, row: &Row, wording: &Wording<'_>) -> Option<file::View> {
    let mut limits = row.limits.clone();
    if row.unpaired > 0 {
        limits.push(Limit::Unpaired);
    }
    limits.sort();
    let syncs = |BySide([to_host, to_device]): BySide<_>| Syncs {
        to_device: wording.cost(to_device),
        to_host: wording.cost(to_host),
    };
    let region =
        |&(region, totals): &_| RegionSyncs { region: wording.names.path(region), syncs: syncs(totals) };
    let mut regions: Vec<_> = row.regions().map(region).collect();
    regions.sort_by_key(|region| most_bytes_first(region.syncs));
    (row.was_checked || !limits.is_empty()).then(|| file::View {
        label: wording.tracker.rows.labels.name(id),
        syncs: syncs(BySide(Side::BOTH.map(|side| row.total(side)))),
        regions,
        not_watched: limits.into_iter().map(|limit| limit.explanation().into()).collect(),
    })
}
