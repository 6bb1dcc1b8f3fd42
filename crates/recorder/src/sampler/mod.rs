//! Reads at random times what is too costly to read at each event: the thread's CPU time, page faults and call
//! stack, and the resident memory.
//!
//! An event only compares its clock reading with the next such time. The frame or gap that is running then gets
//! a *sample* when it ends. A long one nearly always gets one, and a sample of a short one stands for the many
//! that were passed over. A sample's own cost counts for the row that gets it, and so is spread evenly over the
//! run. Samples come in bursts, with pauses that hold their cost to about 0.3% of the run.

pub mod linux;

use crate::call_stats::CallStats;
use crate::row::Row;
use hashbrown::HashMap;
use kokkoscope_callsite::Python;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::runtime::is_memory_short;
use kokkoscope_profile::{SizeHistory, StackId};
use linux::{Counters, resident_bytes};
use std::ops::Range;

/// The mean time between samples, about 0.5 ms.
const PERIOD: f64 = (1 << 20) as f64;
/// A burst ends once its samples have taken about 0.5 ms. The next starts `TIME_PER_COST` times that after its
/// start.
const COST_OF_A_BURST: u64 = 1 << 20;
const TIME_PER_COST: u64 = 300;
const BURST_PERIOD: u64 = COST_OF_A_BURST * TIME_PER_COST;
/// A row's stack is unwound once in about 4 ms of its time, or once in a 32nd of its time so far if that is
/// longer.
const LEAST_TIME_PER_STACK: u64 = 1 << 23;
const STACKS_PER_TOTAL: u64 = 32;
const MAX_CALLERS: usize = 64;
/// The counters since the last sample go to a frame or gap that took this share of that time.
const LEAST_SHARE: f64 = 0.75;
/// Resident memory is read after about 8 ms, or after a 32nd of the run so far if that is longer.
const LEAST_RESIDENT_PAUSE: u64 = 1 << 24;
const RESIDENT_PAUSE_DIVISOR: u64 = 32;
/// Samples get short histories, as if this many rows shared the slices.
const ROWS: usize = 1 << 13;

/// What the thread did in the sampled calls of a gap or frame. Lengths are nanoseconds.
#[derive(Clone, Default)]
pub struct Usage {
    pub running: CallStats,
    pub in_system: CallStats,
    pub blocked: CallStats,
    pub in_python: CallStats,
    pub after_python: CallStats,
    /// The number of faults is kept as the bytes of the calls.
    pub page_faults: CallStats,
}

/// The sampled time of a node, by the stack that called it.
#[derive(Clone, Default)]
pub struct Callers {
    total: u64,
    /// Sampled time that no stack has yet been given.
    credit: u64,
    pub by_stack: Vec<(StackId, CallStats)>,
}

#[derive(Clone)]
pub struct ThreadSampler {
    /// The key `None` holds what belongs to no single frame or gap.
    pub usage: HashMap<Option<Row>, Usage>,
    pub callers: HashMap<u32, Callers>,
    /// The resident bytes over the ticks since the start.
    pub resident: SizeHistory,
    python: Option<Python>,
    counters: Counters,
    read_at: u64,
    /// The start of the latest burst of samples, and what they have cost.
    burst: (u64, u64),
    /// How long the previous burst lasted.
    burst_length: u64,
    started_at: u64,
    next_sample: u64,
    next_resident: u64,
    random: u64,
}

/// How many calls a sample stands for: one over the chance that a call of this length is sampled during a
/// burst.
fn sample_weight(start: u64, end: u64) -> f64 {
    -1.0 / (end.saturating_sub(start).max(1) as f64 / -PERIOD).exp_m1()
}

impl ThreadSampler {
    /// Only the thread that started Kokkos is taken to be Python's main thread.
    pub fn new(started_at: u64, started_kokkos: bool) -> Self {
        let python = started_kokkos.then(Python::find).flatten();
        let (counters, read_at) = (Counters::of_thread(), ticks());
        let (usage, callers, resident, next_sample, next_resident) = Default::default();
        let (burst, burst_length, random) = ((read_at, 0), BURST_PERIOD, read_at);
        Self {
            usage,
            callers,
            resident,
            python,
            counters,
            read_at,
            burst,
            burst_length,
            started_at,
            next_sample,
            next_resident,
            random,
        }
    }

    /// Calls `sample` if a sample is due, and returns the time after that. Resident memory is also read while
    /// samples pause.
    pub fn run_if_due(&mut self, now: u64, sample: impl FnOnce(&mut Self)) -> u64 {
        self.read_resident(now);
        if now < self.next_sample {
            return ticks();
        }
        sample(self);
        let later = ticks();
        self.next_sample = self.time_after(now..later);
        later
    }

    pub fn next_time(&self) -> u64 {
        self.next_sample.min(self.next_resident)
    }

    /// Returns the time of the next sample, after one that took this interval. The waits are exponential, so
    /// that no period of the program can keep step with them.
    fn time_after(&mut self, Range { start, end }: Range<u64>) -> u64 {
        let (burst_start, cost) =
            (self.burst.0, self.burst.1 + end.saturating_sub(start).min(COST_OF_A_BURST));
        let is_spent = cost >= COST_OF_A_BURST;
        let resumes = if is_spent { end.max(burst_start + cost * TIME_PER_COST) } else { end };
        if is_spent {
            self.burst_length = end.saturating_sub(burst_start);
        }
        self.burst = if is_spent { (resumes, 0) } else { (burst_start, cost) };
        self.random =
            self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let uniform = ((self.random >> 32) + 1) as f64 / 2_f64.powi(32);
        resumes + (-uniform.ln() * PERIOD) as u64
    }

    /// Reads the thread's counters at the end of a frame or gap.
    pub fn read_counters(&mut self, row: Row, start: u64, end: u64) {
        let (before, since) = (self.counters, self.read_at);
        (self.counters, self.read_at) = (Counters::of_thread(), ticks());
        let (now, resumed_at) = (self.counters, self.python.and_then(|python| python.resumed_at()));
        if is_memory_short() {
            return;
        }
        let elapsed_ns = now.at.duration_since(before.at).as_nanos() as u64;
        let share_since =
            |time: u64| end.saturating_sub(time) as f64 / self.read_at.saturating_sub(since).max(1) as f64;
        let ns_since = |time: u64| (share_since(time).min(1.0) * elapsed_ns as f64) as u64;
        let (fills_the_time, has_slept) = (share_since(start) >= LEAST_SHARE, now.sleeps > before.sleeps);
        let faults = now.page_faults.saturating_sub(before.page_faults);
        if faults > 0 {
            let stats = &mut self.usage.entry(Some(row).filter(|_| fills_the_time)).or_default().page_faults;
            stats.add_call(if fills_the_time { start } else { since }, end, ROWS);
            stats.add_bytes(faults);
        }
        // The counters say nothing of a gap that is a small part of their time, unless the thread was running
        // all along.
        if matches!(row, Row::Gap(_)) && (fills_the_time || !has_slept && faults == 0) {
            let calls = if fills_the_time { 1.0 } else { sample_weight(start, end) };
            let (length_ns, usage) =
                ((ns_since(start) as f64 * calls) as u64, self.usage.entry(Some(row)).or_default());
            let [off_core_ns, system_ns] = [
                elapsed_ns.saturating_sub(now.cpu_ns.saturating_sub(before.cpu_ns)),
                now.system_ns.saturating_sub(before.system_ns),
            ]
            .map(|ns| if fills_the_time { ns.min(length_ns) } else { 0 });
            let amounts = [
                (&mut usage.running, length_ns - off_core_ns),
                (&mut usage.in_system, system_ns.min(length_ns - off_core_ns)),
                // A thread that did not sleep was only waiting for a core.
                (&mut usage.blocked, if has_slept { off_core_ns } else { 0 }),
                (
                    &mut usage.in_python,
                    resumed_at.filter(|&at| at >= start).map_or(0, |at| (ns_since(at) as f64 * calls) as u64),
                ),
                (
                    &mut usage.after_python,
                    if resumed_at.is_some_and(|at| at < start) { length_ns } else { 0 },
                ),
            ];
            for (stats, ns) in amounts.into_iter().filter(|(_, ns)| *ns > 0) {
                stats.add(start, end, ns, ROWS);
            }
        }
    }

    fn read_resident(&mut self, now: u64) {
        if now >= self.next_resident {
            let elapsed = now.saturating_sub(self.started_at);
            self.next_resident = now + LEAST_RESIDENT_PAUSE.max(elapsed / RESIDENT_PAUSE_DIVISOR);
            let bytes = resident_bytes().filter(|_| !is_memory_short());
            self.resident.extend(bytes.map(|bytes| (elapsed, bytes)));
        }
    }

    /// The chance that this call was sampled. Pauses are longer where events are dense, and a call that starts
    /// in a pause is sampled only if it outlasts the pause.
    fn chance_of_sample(&self, start: u64, end: u64) -> f64 {
        let burst = self.burst_length.max(end.saturating_sub(self.burst.0)).clamp(1, BURST_PERIOD) as f64;
        let late_starts = (BURST_PERIOD as f64 - burst).min(end.saturating_sub(start) as f64);
        (burst + late_starts) / BURST_PERIOD as f64 / sample_weight(start, end)
    }

    /// Counts a sampled call of a node, and calls `stack` when the node's next unwind is due.
    pub fn add_call(&mut self, node: u32, start: u64, end: u64, stack: impl FnOnce() -> Option<StackId>) {
        if is_memory_short() {
            return;
        }
        let mut weight = (end.saturating_sub(start) as f64 / self.chance_of_sample(start, end)) as u64;
        let Callers { total, credit, by_stack } = self.callers.entry(node).or_default();
        let time_per_stack = LEAST_TIME_PER_STACK.max(*total / STACKS_PER_TOTAL);
        *total += weight;
        if weight < time_per_stack {
            *credit += weight;
            if *credit < time_per_stack {
                return;
            }
            (*credit, weight) = (*credit - time_per_stack, time_per_stack);
        }
        let Some(stack) = stack() else { return };
        if by_stack.len() < MAX_CALLERS && by_stack.iter().all(|(known, _)| *known != stack) {
            by_stack.push((stack, CallStats::default()));
        }
        if let Some((_, stats)) = by_stack.iter_mut().find(|(known, _)| *known == stack) {
            stats.add(start, end, weight, ROWS);
        }
    }
}
