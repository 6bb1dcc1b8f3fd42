//! Rules on time in which the host waits, or works outside Kokkos. With device timing, no more than the GPU's
//! idle time is at stake in either.
//!
//! - `fences`: a fence of the program's own, outside kernels and copies, repeats `LEAST_STEPS` times. The wait
//!   is at stake. A profile sees no data, so it cannot tell whether the fence is needed.
//! - `outside-kokkos`: a gap repeats and lasts `LEAST_GAP_NS` on average. Without a loop, such gaps must take
//!   half of the run and 100 ms. A gap that may hold the kernels of a `Kokkos::Graph` does not count.

use super::item::{Advice, Case, RESTART_NS, largest};
use super::over_time::is_stall;
use crate::analysis::Analysis;
use crate::analysis::costs::{Cost, Subject};
use crate::facts::gap_rows::{GapRow, HostActivity, sum_gaps};
use crate::units::{counted, percent, ratio, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, LEAST_STEPS, is_fence_of_program};

/// A shorter gap is mostly Kokkos's own work for a launch.
const LEAST_GAP_NS: f64 = 20e3;

pub fn fences<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let as_fence = |cost: Cost<'_>| match cost.subject {
        Subject::Row(at)
            if analysis.rows[at].kind == FrameType::Fence && is_fence_of_program(&analysis.rows[at].name) =>
        {
            Some((at, analysis.mean(cost.calls), analysis.mean(cost.host_ns)))
        }
        _ => None,
    };
    let mut fences: Vec<_> = analysis.costs().into_iter().filter_map(as_fence).collect();
    fences.retain(|&(_, calls, _)| calls >= LEAST_STEPS as f64);
    let (calls, waited_ns) = fences.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.1, sum.1 + it.2));
    let mut summary = format!("The host waits {} in {}", time(waited_ns), counted(calls, "fence"));
    let idle_ns = analysis.profile.device.map(|device| analysis.mean(device.idle_ns));
    summary.extend(idle_ns.map(|ns| format!(", and the GPU is idle for {}", analysis.device_time(ns))));
    // Waiting for a busy GPU costs nothing: the sure loss is the idle time that the host's own work does not explain.
    let lost_ns = idle_ns
        .map_or(waited_ns, |ns| (ns - analysis.host.outside - analysis.host.mpi).min(calls * RESTART_NS));
    // Without the fences, the host's own work could hide behind the kernels too.
    let at_stake_ns = waited_ns.min(idle_ns.unwrap_or(waited_ns));
    analysis.matters(lost_ns.min(waited_ns)).then(|| {
        let case = |(at, calls, ns)| analysis.case(Subject::Row(at), format!("{}, {}", counted(calls, "call"), time(ns)));
        let cases = largest(fences, |it| it.2).into_iter().map(case);
        let remedy = "Kernels on one execution space instance already run in order. Fence only before the host or MPI reads a result.";
        analysis.advice(("fences", "Time in fences"), at_stake_ns, (summary + ".", cases), remedy)
    })
}

/// The host's time outside Kokkos, with what the advice would say of it.
struct OutsideTime<'a> {
    ns: f64,
    summary: String,
    cases: Vec<Case<'a>>,
    remedy: &'static str,
}

pub fn outside_kokkos<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let OutsideTime { ns, summary, cases, remedy } =
        if analysis.profile.gaps.is_empty() { unnamed_time(analysis) } else { long_gaps(analysis) };
    // The host may do as it likes while the GPU has work.
    let at_stake_ns = analysis.profile.device.map_or(ns, |device| ns.min(analysis.mean(device.idle_ns)));
    // Without a loop this time is mostly start-up, which a longer run would not have more of.
    let dominates = at_stake_ns >= 100e6 && analysis.share(at_stake_ns) >= 0.5;
    (analysis.matters(at_stake_ns) && (analysis.steady_loop().is_some() || dominates)).then(|| {
        analysis.advice(("outside-kokkos", "Time outside Kokkos"), at_stake_ns, (summary, cases), remedy)
    })
}

fn remedy_for(activity: Option<HostActivity>, is_in_library: bool) -> &'static str {
    match activity {
        Some(HostActivity::Python) => {
            "Move that Python code into kernels or whole-array operations, or run it less often."
        }
        Some(HostActivity::Computing) if is_in_library => {
            "The library that this line calls computes outside Kokkos's kernels. Call it less often, or give it less to do."
        }
        Some(HostActivity::Computing) => {
            "Code outside Kokkos's kernels runs between those lines. Make it a kernel, or run it less often."
        }
        Some(HostActivity::Blocked) => {
            "The thread sleeps between those lines, as for I/O or a lock. Wait less often, or on another thread."
        }
        Some(HostActivity::PageFaults) => {
            "Fresh memory is touched between those lines. Keep it from step to step."
        }
        Some(HostActivity::SystemCalls) => {
            "The operating system works between those lines, as for I/O or to take back memory. Call it less often."
        }
        None => "No more is known of that time. A sampling profiler such as perf shows what runs there.",
    }
}

fn long_gaps<'a>(analysis: &Analysis<'a>) -> OutsideTime<'a> {
    let is_long = |gap: &&Gap| {
        // A gap that the loop has only once is noise, or lies between two runs of the loop.
        let repeats = analysis.steady_loop().is_none() || analysis.mean(gap.host.calls) > 1.0;
        let is_long = ratio(gap.host.total_ns as f64, gap.host.calls as f64) >= LEAST_GAP_NS;
        is_long && repeats && !analysis.is_graph_gap(gap) && !is_stall(analysis, &gap.host)
    };
    let ns = |row: &GapRow<'_>| analysis.mean(row.host.total_ns);
    let mut gaps = sum_gaps(analysis.profile.gaps.iter().filter(is_long), |gap| analysis.gap_key(gap));
    gaps.retain(|row| analysis.matters(ns(row)));
    let all_ns = gaps.iter().map(ns).sum();
    let summary = format!("The host spends {} in long gaps between Kokkos or MPI calls.", time(all_ns));
    let activity =
        gaps.first().and_then(|row| Some(analysis.activities(&analysis.row_of_gap(row.gap)).first()?.0));
    let is_in_library = gaps.first().is_some_and(|row| analysis.ends_in_library(row.gap).is_some());
    let case = |row: GapRow<'a>| {
        analysis.case(
            Subject::Gap(row.gap),
            format!("{}, {}", counted(analysis.mean(row.host.calls), "time"), time(ns(&row))),
        )
    };
    let cases = largest(gaps, ns).into_iter().map(case).collect();
    OutsideTime { ns: all_ns, summary, cases, remedy: remedy_for(activity, is_in_library) }
}

/// Files without gaps tell only which region the time outside Kokkos is in.
fn unnamed_time<'a>(analysis: &Analysis<'a>) -> OutsideTime<'a> {
    let outside = analysis.host.outside;
    let regions = analysis.nodes().filter(|(_, node)| node.kind == FrameType::Region);
    let regions = regions.map(|(index, _)| Some(index)).chain([None]);
    let mut regions: Vec<_> =
        regions.map(|region| (region, analysis.mean(analysis.self_ns(region)))).collect();
    regions.retain(|&(_, ns)| ns >= 0.05 * outside && !analysis.profile.source.is_flat());
    let frames = match analysis.profile.source.is_recorder() {
        true => "kernel, copy or fence",
        false => "kernel or copy that the file lists",
    };
    let summary =
        format!("{} of the {} is in no {frames}.", percent(analysis.share(outside)), analysis.phase_name);
    let cases = largest(regions, |region| region.1).into_iter().map(|(region, ns)| {
        let subject = region.map(|node| Subject::Row(analysis.row_of[node as usize]));
        let inside = subject.map(|it| format!("directly in region `{}`", analysis.subject_name(&it)));
        Case {
            text: format!("{} {}", time(ns), inside.as_deref().unwrap_or("in no region")),
            subjects: Vec::from_iter(subject),
        }
    });
    let remedy =
        "Look for serial loops, I/O and MPI waits. A new profile by `kokkoscope run` names the lines.";
    OutsideTime { ns: outside, summary, cases: cases.collect(), remedy }
}
