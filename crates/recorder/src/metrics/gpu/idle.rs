//! A GPU's idle time by its cause.

use super::group::grouped;
use crate::call_stats::TickScale;
use crate::gpu::{Cause, Idle};
use crate::row::ThreadRow;
use kokkoscope_profile::{History, Layout, Measure, Metric, Owner, Unit, units::ratio};

fn metric(cause: Cause) -> Metric {
    let time = |name, title| Metric::sum(name, title, Unit::Nanoseconds);
    let causes = [
        time("gpu_idle_launch_ns", "launch latency"),
        time("gpu_idle_wait_ns", "fence or reduction"),
        time("gpu_idle_copy_ns", "copy"),
        time("gpu_idle_allocation_ns", "allocation"),
        time("gpu_idle_mpi_ns", "MPI"),
        time("gpu_idle_host_ns", "host code"),
        time("gpu_idle_unknown_ns", "unknown"),
    ];
    let [busy] = grouped("GPU", Layout::Totals, [time("gpu_busy_ns", "busy")]);
    grouped("Why the GPU was idle", Layout::Parts, causes).into_iter().nth(cause as usize).unwrap_or(busy)
}

/// `owner` returns `None` for a row that the profile lacks.
pub fn measure(
    idle: &Idle,
    gpu: u32,
    with_busy: bool,
    scale: &TickScale,
    owner: impl Fn(ThreadRow) -> Option<Owner>,
) -> Vec<Measure> {
    let rows = || idle.rows.iter().filter(|(key, _)| key.gpu == gpu);
    let (mut known, mut unseen) = (0, 0);
    for (key, durations) in rows() {
        known += durations.seen.sum().total;
        *if key.cause == Cause::Busy { &mut known } else { &mut unseen } += durations.unseen.sum().total;
    }
    // CUPTI slows the host down, so windows have more idle time than the rest of the run.
    let left = scale.reading.ticks.saturating_sub(scale.start_ticks + known);
    let weight = ratio(left as f64, unseen as f64).min(1.0);
    let mut measures = Vec::new();
    for (key, durations) in rows().filter(|(key, _)| with_busy || key.cause != Cause::Busy) {
        let is_busy = key.cause == Cause::Busy;
        let (stats, history) =
            durations.results(scale, scale.reading.ns_per_tick, if is_busy { 1.0 } else { weight });
        let (cause, owner) = match owner(key.thread_row) {
            Some(owner) => (key.cause, owner),
            None => (if is_busy { Cause::Busy } else { Cause::Unknown }, Owner::Run),
        };
        measures.push(Measure { metric: metric(cause), owner, value: stats.total_ns, history });
    }
    // The estimates do not explain all of the idle time, since some code ran only between windows.
    if let value @ 1.. = scale.reading.ns(left.saturating_sub(unseen)) {
        let metric = metric(Cause::Unknown);
        let history = History(vec![metric.slice(0..scale.reading.elapsed_ns, value)]);
        measures.push(Measure { metric, owner: Owner::Run, value, history });
    }
    measures
}
