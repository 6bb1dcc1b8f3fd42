//! Why a GPU had no work.
//!
//! Each idle interval is charged to what the thread that next gave the GPU work was doing, as its host trace
//! shows. The time from that launch to the start of the work is charged to the launch.

use super::host_trace::{HostState, Interval};
use super::windows::Durations;
use crate::row::{ROOT, Row, ThreadRow};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// Records come only roughly in order, so they wait to be sorted. With this many waiting, the older half is
/// taken to be complete.
const MOST_WAITING: usize = 1 << 15;
/// How far the GPU's clock may be from the host's: about 3 µs.
const SKEW_TICKS: u64 = 8000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    Launch,
    Wait,
    Copy,
    Allocation,
    Mpi,
    HostCode,
    Unknown,
    /// The GPU was not idle.
    Busy,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct IdleKey {
    pub gpu: u32,
    pub cause: Cause,
    pub thread_row: ThreadRow,
}

/// One operation of a GPU, with its times in ticks.
#[derive(Clone, Copy)]
pub struct Work {
    pub gpu: u32,
    pub start: u64,
    pub end: u64,
    /// Which thread launched the work, and when.
    pub launch: Option<(u32, u64)>,
}

#[derive(Clone, Default)]
pub struct Idle {
    pub rows: HashMap<IdleKey, Durations>,
    waiting: Vec<Work>,
    traces: HashMap<u32, Vec<Interval>>,
    /// For each GPU: the time up to which it is accounted for, and the thread that gave it work last.
    gpus: BTreeMap<u32, (u64, u32)>,
    /// When the account of a new GPU begins. After the first window this is `None`, and it begins with the
    /// GPU's first work.
    start: Option<u64>,
}

/// `is_launcher` says whether the work that ends the idle time was launched in this interval.
fn cause_of(host_state: HostState, is_launcher: bool) -> Cause {
    match host_state {
        HostState::Launch => Cause::Launch,
        HostState::Reduction if is_launcher => Cause::Launch,
        HostState::Reduction | HostState::Fence => Cause::Wait,
        HostState::HostCode => Cause::HostCode,
        HostState::Copy => Cause::Copy,
        HostState::Mpi => Cause::Mpi,
        HostState::Allocation => Cause::Allocation,
        HostState::Unknown => Cause::Unknown,
    }
}

/// Splits an idle interval by cause and row.
fn explain(
    trace: &[Interval],
    idle: Range<u64>,
    launched: Option<u64>,
    mut charge: impl FnMut(Cause, Row, Range<u64>),
) {
    let position = |time: u64| trace.partition_point(|interval| interval.end <= time);
    let launcher = launched.map(position);
    let blame = |at: usize| {
        let interval = trace.get(at).copied().unwrap_or(Interval::unknown(u64::MAX));
        (cause_of(interval.host_state, Some(at) == launcher), interval.row, interval.end)
    };
    // A host that waits until the GPU is idle cannot launch ahead, so the next launch is part of that wait.
    let wait = [idle.start, idle.start.saturating_sub(SKEW_TICKS)]
        .map(|time| blame(position(time)))
        .into_iter()
        .find(|(cause, ..)| matches!(cause, Cause::Wait | Cause::Copy));
    let mut charge = |cause, row, time: Range<u64>| match wait {
        _ if time.is_empty() => {}
        Some((wait, row, _)) if cause == Cause::Launch => charge(wait, row, time),
        _ => charge(cause, row, time),
    };
    let (mut from, mut at) = (idle.start, position(idle.start));
    let asked = launched.map_or(idle.end, |time| time.clamp(idle.start, idle.end));
    while from < asked {
        let (cause, row, end) = blame(at);
        charge(cause, row, from..end.min(asked));
        (from, at) = (from.max(end), at + 1);
    }
    if let Some((cause, row, _)) = launcher.map(blame) {
        charge(if cause == Cause::HostCode { Cause::Launch } else { cause }, row, asked..idle.end);
    }
}

impl Idle {
    pub fn since(start: u64) -> Self {
        Self { start: Some(start), ..Self::default() }
    }

    pub fn add(&mut self, work: Work) {
        self.waiting.push(work);
    }

    pub fn extend_trace(&mut self, thread: u32, intervals: Vec<Interval>) {
        self.traces.entry(thread).or_default().extend(intervals);
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() >= MOST_WAITING
    }

    pub fn attribute_older_half(&mut self) {
        let Some(horizon) = self.attribute(self.waiting.len() / 2) else { return };
        self.idle_until(horizon);
        // Work that is still waiting may have been launched long before it ran.
        let oldest =
            self.waiting.iter().filter_map(|work| work.launch).fold(horizon, |it, (_, time)| it.min(time));
        for trace in self.traces.values_mut() {
            if let Some(last) = trace.partition_point(|it| it.end + SKEW_TICKS < oldest).checked_sub(1) {
                trace.drain(..last);
                trace[0].host_state = HostState::Unknown;
            }
        }
    }

    /// Attributes all waiting work, once no more records will come for the time so far. A run has an `end`, and
    /// a window ends with its last work.
    pub fn attribute_all(&mut self, end: Option<u64>) {
        self.attribute(self.waiting.len());
        if let Some(end) = end {
            self.idle_until(end);
        }
        *self = Self { rows: std::mem::take(&mut self.rows), ..Self::default() };
    }

    /// Attributes the `count` oldest pieces of work, and the idle time before each. Returns the start of the
    /// last.
    fn attribute(&mut self, count: usize) -> Option<u64> {
        self.waiting.sort_by_key(|work| work.start);
        let oldest = Vec::from_iter(self.waiting.drain(..count));
        for &Work { gpu, start, end, launch } in &oldest {
            let (until, last_thread) = *self.gpus.entry(gpu).or_insert((self.start.unwrap_or(start), 0));
            let thread = launch.map_or(last_thread, |(thread, _)| thread);
            self.add_idle(gpu, thread, until..start, launch.map(|(_, time)| time));
            charge(&mut self.rows, (gpu, thread), Cause::Busy, Row::Frame(ROOT), until.max(start)..end);
            self.gpus.insert(gpu, (until.max(end), thread));
        }
        oldest.last().map(|work| work.start)
    }

    fn idle_until(&mut self, time: u64) {
        for (gpu, (until, thread)) in self.gpus.clone() {
            self.add_idle(gpu, thread, until..time, None);
            self.gpus.insert(gpu, (until.max(time), thread));
        }
    }

    fn add_idle(&mut self, gpu: u32, thread: u32, idle: Range<u64>, launched: Option<u64>) {
        if !idle.is_empty() {
            let trace = self.traces.get(&thread).map_or(&[][..], Vec::as_slice);
            explain(trace, idle, launched, |cause, row, time| {
                charge(&mut self.rows, (gpu, thread), cause, row, time)
            });
        }
    }
}

fn charge(
    rows: &mut HashMap<IdleKey, Durations>,
    (gpu, thread): (u32, u32),
    cause: Cause,
    row: Row,
    time: Range<u64>,
) {
    let (row, count) = (if cause == Cause::Unknown { Row::Frame(ROOT) } else { row }, rows.len());
    if !time.is_empty() {
        let durations =
            rows.entry(IdleKey { gpu, cause, thread_row: ThreadRow { thread, row } }).or_default();
        durations.add(time.start, time.end, time.end - time.start, count);
    }
}
