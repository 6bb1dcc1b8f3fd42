//! Why a GPU had no work: its idle times, laid over the trail of the thread that ended each.

use super::host_trace::{Doing, Stretch};
use super::windows::Series;
use crate::row::{Place, ROOT, Spot};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// Records come roughly in order. With this many waiting, the older half is taken to be complete.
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
    /// The rest of the time.
    Busy,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct IdleKey {
    pub gpu: u32,
    pub cause: Cause,
    pub spot: Spot,
}

/// All times here are ticks.
#[derive(Clone, Copy)]
pub struct Work {
    pub gpu: u32,
    pub start: u64,
    pub end: u64,
    /// The thread, and the time.
    pub launch: Option<(u32, u64)>,
}

#[derive(Clone, Default)]
pub struct Idle {
    pub rows: HashMap<IdleKey, Series>,
    waiting: Vec<Work>,
    trails: HashMap<u32, Vec<Stretch>>,
    /// By GPU: the time up to which it is accounted for, and the thread that gave it work last.
    gpus: BTreeMap<u32, (u64, u32)>,
    /// Where the account of a new GPU begins. In a later window it begins with its first work.
    start: Option<u64>,
}

/// `is_launcher` if the work that ends the idle time was launched in this stretch.
fn cause_of(doing: Doing, is_launcher: bool) -> Cause {
    match doing {
        Doing::Launch => Cause::Launch,
        Doing::Reduction if is_launcher => Cause::Launch,
        Doing::Reduction | Doing::Fence => Cause::Wait,
        Doing::HostCode => Cause::HostCode,
        Doing::Copy => Cause::Copy,
        Doing::Mpi => Cause::Mpi,
        Doing::Allocation => Cause::Allocation,
        Doing::Unknown => Cause::Unknown,
    }
}

/// Splits an idle time by cause and place.
fn explain(
    trail: &[Stretch],
    idle: Range<u64>,
    launched: Option<u64>,
    mut charge: impl FnMut(Cause, Place, Range<u64>),
) {
    let position = |time: u64| trail.partition_point(|stretch| stretch.end <= time);
    let launcher = launched.map(position);
    let blame = |at: usize| {
        let stretch = trail.get(at).copied().unwrap_or(Stretch::unknown(u64::MAX));
        (cause_of(stretch.doing, Some(at) == launcher), stretch.place, stretch.end)
    };
    // A host that waits until the GPU has run dry cannot launch ahead, so the next launch is part of that wait.
    let wait = [idle.start, idle.start.saturating_sub(SKEW_TICKS)]
        .map(|time| blame(position(time)))
        .into_iter()
        .find(|(cause, ..)| matches!(cause, Cause::Wait | Cause::Copy));
    let mut charge = |cause, place, time: Range<u64>| match wait {
        _ if time.is_empty() => {}
        Some((wait, place, _)) if cause == Cause::Launch => charge(wait, place, time),
        _ => charge(cause, place, time),
    };
    let (mut from, mut at) = (idle.start, position(idle.start));
    let asked = launched.map_or(idle.end, |time| time.clamp(idle.start, idle.end));
    while from < asked {
        let (cause, place, end) = blame(at);
        charge(cause, place, from..end.min(asked));
        (from, at) = (from.max(end), at + 1);
    }
    if let Some((cause, place, _)) = launcher.map(blame) {
        charge(if cause == Cause::HostCode { Cause::Launch } else { cause }, place, asked..idle.end);
    }
}

impl Idle {
    pub fn since(start: u64) -> Self {
        Self { start: Some(start), ..Self::default() }
    }

    pub fn add(&mut self, work: Work) {
        self.waiting.push(work);
    }

    pub fn extend_trail(&mut self, thread: u32, stretches: Vec<Stretch>) {
        self.trails.entry(thread).or_default().extend(stretches);
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() >= MOST_WAITING
    }

    pub fn settle_older_half(&mut self) {
        let Some(horizon) = self.settle(self.waiting.len() / 2) else { return };
        self.idle_until(horizon);
        // Work that is still waiting may have been launched long before it ran.
        let oldest =
            self.waiting.iter().filter_map(|work| work.launch).fold(horizon, |it, (_, time)| it.min(time));
        for trail in self.trails.values_mut() {
            if let Some(last) = trail.partition_point(|it| it.end + SKEW_TICKS < oldest).checked_sub(1) {
                trail.drain(..last);
                trail[0].doing = Doing::Unknown;
            }
        }
    }

    /// No more records will come for the time so far. A window `end`s with its last work, and a run at this time.
    pub fn settle_all(&mut self, end: Option<u64>) {
        self.settle(self.waiting.len());
        end.inspect(|&end| self.idle_until(end));
        *self = Self { rows: std::mem::take(&mut self.rows), ..Self::default() };
    }

    /// Returns the start of the last work that it has taken.
    fn settle(&mut self, count: usize) -> Option<u64> {
        self.waiting.sort_by_key(|work| work.start);
        let settled = Vec::from_iter(self.waiting.drain(..count));
        for &Work { gpu, start, end, launch } in &settled {
            let (until, last_thread) = *self.gpus.entry(gpu).or_insert((self.start.unwrap_or(start), 0));
            let thread = launch.map_or(last_thread, |(thread, _)| thread);
            self.add_idle(gpu, thread, until..start, launch.map(|(_, time)| time));
            charge(&mut self.rows, (gpu, thread), Cause::Busy, Place::Frame(ROOT), until.max(start)..end);
            self.gpus.insert(gpu, (until.max(end), thread));
        }
        settled.last().map(|work| work.start)
    }

    fn idle_until(&mut self, time: u64) {
        for (gpu, (until, thread)) in self.gpus.clone() {
            self.add_idle(gpu, thread, until..time, None);
            self.gpus.insert(gpu, (until.max(time), thread));
        }
    }

    fn add_idle(&mut self, gpu: u32, thread: u32, idle: Range<u64>, launched: Option<u64>) {
        if !idle.is_empty() {
            let trail = self.trails.get(&thread).map_or(&[][..], Vec::as_slice);
            explain(trail, idle, launched, |cause, place, time| {
                charge(&mut self.rows, (gpu, thread), cause, place, time)
            });
        }
    }
}

fn charge(
    rows: &mut HashMap<IdleKey, Series>,
    (gpu, thread): (u32, u32),
    cause: Cause,
    place: Place,
    time: Range<u64>,
) {
    let (place, count) = (if cause == Cause::Unknown { Place::Frame(ROOT) } else { place }, rows.len());
    if !time.is_empty() {
        let series = rows.entry(IdleKey { gpu, cause, spot: Spot { thread, place } }).or_default();
        series.add(time.start, time.end, time.end - time.start, count);
    }
}
