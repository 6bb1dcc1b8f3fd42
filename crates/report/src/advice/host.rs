//! Advice on time in which the host waits, or works outside Kokkos.

use super::item::{Advice, RESTART_NS, evidence, largest};
use crate::Analysis;
use crate::costs::{Cost, GapRow, Subject};
use crate::units::{counted, percent, ratio, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, LEAST_STEPS, NodeIndex, Stats, Timing};

/// A shorter gap is mostly Kokkos's own work for a launch.
const LEAST_GAP_NS: f64 = 20e3;
/// Ranks differ by less than this from noise alone: a time, and a share.
const LEAST_IMBALANCE: (f64, f64) = (10e6, 0.05);

/// Kokkos names its own fences after the function that needs them.
pub fn is_the_programs(fence: &str) -> bool {
    fence.contains("Unnamed")
        || !(fence.starts_with("Kokkos") || fence.contains("Space::") || fence.contains("Space,"))
}

pub fn fences(analysis: &Analysis<'_>) -> Option<Advice> {
    let as_fence = |cost: Cost<'_>| match cost.subject {
        Subject::Row(at)
            if analysis.rows[at].kind == FrameType::Fence && is_the_programs(&analysis.rows[at].name) =>
        {
            Some((at, analysis.mean(cost.calls), analysis.mean(cost.host_ns)))
        }
        _ => None,
    };
    let mut fences: Vec<_> = analysis.costs().into_iter().filter_map(as_fence).collect();
    fences.retain(|&(_, calls, _)| calls >= LEAST_STEPS as f64);
    let (calls, waited_ns) = fences.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.1, sum.1 + it.2));
    let mut finding = format!("The host waits {} in {}", time(waited_ns), counted(calls, "fence"));
    // Waiting for a busy GPU costs nothing: the loss is the idle time that the host's own
    // work does not explain.
    let at_stake_ns = match analysis.profile.device.map(|device| analysis.mean(device.idle_ns)) {
        Some(idle_ns) => {
            finding += &format!(", and the GPU is idle for {}", time(idle_ns));
            waited_ns.min(idle_ns - analysis.host.outside - analysis.host.mpi).min(calls * RESTART_NS)
        }
        None => waited_ns,
    };
    analysis.matters(at_stake_ns).then(|| {
        let evidence = evidence(finding + ".", &largest(fences, |it| it.2), |&(at, calls, ns)| {
            let name = analysis.short_name(&analysis.rows[at]);
            (format!("`{name}`: {}, {}", counted(calls, "call"), time(ns)), analysis.row_place(at))
        });
        let remedy = "Kernels on one execution space instance already run in order. Fence only before the host or MPI reads a result.";
        analysis.advice(("fences", "Time in fences"), at_stake_ns, evidence, remedy)
    })
}

pub fn outside_kokkos(analysis: &Analysis<'_>) -> Option<Advice> {
    let (ns, evidence, remedy) =
        if analysis.profile.gaps.is_empty() { unnamed_time(analysis) } else { long_gaps(analysis) };
    // The host may do as it likes while the GPU has work.
    let at_stake_ns = analysis.profile.device.map_or(ns, |device| ns.min(analysis.mean(device.idle_ns)));
    // Without a loop this is mostly start-up, which a longer run would not have more of.
    let dominates = at_stake_ns >= 100e6 && analysis.share(at_stake_ns) >= 0.5;
    (analysis.matters(at_stake_ns) && (analysis.steady_loop().is_some() || dominates))
        .then(|| analysis.advice(("outside-kokkos", "Time outside Kokkos"), at_stake_ns, evidence, remedy))
}

fn long_gaps(analysis: &Analysis<'_>) -> (f64, Vec<String>, &'static str) {
    let ns = |row: &GapRow<'_>| analysis.mean(row.host.total_ns);
    let mut gaps = analysis.gaps();
    gaps.retain(|row| {
        let is_long = ratio(row.host.total_ns as f64, row.host.calls as f64) >= LEAST_GAP_NS;
        // One that the loop has only once is a hiccup, or lies between two runs of it.
        let repeats = analysis.steady_loop().is_none() || analysis.mean(row.host.calls) > 1.0;
        is_long && repeats && analysis.matters(ns(row)) && !analysis.is_graph_gap(row.gap)
    });
    let all_ns = gaps.iter().map(ns).sum();
    let finding = format!("The host spends {} in long gaps between Kokkos or MPI calls.", time(all_ns));
    let evidence = evidence(finding, &largest(gaps, ns), |row| {
        let ([after, before], times) =
            (analysis.gap_ends(row.gap), counted(analysis.mean(row.host.calls), "time"));
        (format!("`{after}` → `{before}`: {times}, {}", time(ns(row))), analysis.gap_place(row.gap))
    });
    let remedy = match analysis.profile.timing.iter().any(|it| *it != Timing::Host) {
        true => {
            "Kokkos launches nothing there. Look for a serial loop, for I/O, or for a GPU library that allocates or waits."
        }
        false => {
            "No kernel runs there. Look for a serial loop or sort that could run in parallel, or for I/O that could wait."
        }
    };
    (all_ns, evidence, remedy)
}

/// For files without gaps.
fn unnamed_time(analysis: &Analysis<'_>) -> (f64, Vec<String>, &'static str) {
    let outside = analysis.host.outside;
    let regions = analysis.nodes().filter(|(_, node)| node.kind == FrameType::Region);
    let places = regions.map(|(index, _)| Some(index)).chain([None]);
    let mut places: Vec<_> = places.map(|place| (place, analysis.mean(analysis.self_ns(place)))).collect();
    places.retain(|&(_, ns)| ns >= 0.05 * outside && !analysis.profile.source.is_flat());
    let frames = match analysis.profile.source.is_recorder() {
        true => "kernel, copy or fence",
        false => "kernel or copy that the file lists",
    };
    let finding =
        format!("{} of the {} is in no {frames}.", percent(analysis.share(outside)), analysis.whole);
    let evidence = evidence(finding, &largest(places, |place| place.1), |&(place, ns)| {
        let region = place
            .map(|node| format!("directly in region `{}`", analysis.short_name(analysis.tree.node(node))));
        (format!("{} {}", time(ns), region.as_deref().unwrap_or("in no region")), None)
    });
    (
        outside,
        evidence,
        "Look for serial loops, I/O and MPI waits. A new profile by `kokkoscope run` names the lines.",
    )
}

pub fn imbalance(analysis: &Analysis<'_>) -> Option<Advice> {
    enum Work<'a> {
        Node(NodeIndex),
        Gap(&'a Gap),
    }
    let excess_ns =
        |stats: &Stats| analysis.profile.spread(stats).max_ns as f64 - analysis.mean(stats.total_ns);
    // Uneven waiting is the effect, and not the cause.
    let nodes = analysis.nodes().filter(|(_, node)| !matches!(node.kind, FrameType::Fence | FrameType::Mpi));
    let nodes = nodes.filter(|(_, node)| !analysis.profile.lacks_times_of(node));
    let gaps = analysis.profile.gaps.iter().map(|gap| (Work::Gap(gap), &gap.host));
    let mut cases: Vec<_> = nodes.map(|(index, node)| (Work::Node(index), node.work())).chain(gaps).collect();
    cases.retain(|case| analysis.matters(excess_ns(case.1)));
    let mut at_stake_ns = cases.iter().map(|case| excess_ns(case.1)).reduce(f64::max)?;
    let mut finding = "The slowest rank takes much longer than the mean.".into();
    let busy = analysis.report.ranks.iter().map(|it| (it.rank, it.host.wall - it.host.mpi));
    if let Some((rank, busy_ns)) = busy.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| analysis.host.mpi > 0.0)
    {
        let mean_ns = analysis.host.wall - analysis.host.mpi;
        at_stake_ns = (busy_ns - mean_ns).min(analysis.host.mpi);
        finding = format!(
            "Outside MPI calls, rank {rank} takes {}, and the mean is {}.",
            time(busy_ns),
            time(mean_ns)
        );
        cases.retain(|case| analysis.profile.spread(case.1).slowest == rank);
    }
    (at_stake_ns >= LEAST_IMBALANCE.0 && analysis.share(at_stake_ns) >= LEAST_IMBALANCE.1 && !cases.is_empty()).then(|| {
        let evidence = evidence(finding, &largest(cases, |case| excess_ns(case.1)), |(work, stats)| {
            let (name, place) = match *work {
                Work::Node(node) => {
                    (analysis.short_name(analysis.tree.node(node)), analysis.stack_place(analysis.stacks[node as usize]))
                }
                Work::Gap(gap) => (analysis.gap_ends(gap).join("` → `"), analysis.gap_place(gap)),
            };
            let (spread, mean) = (analysis.profile.spread(stats), time(analysis.mean(stats.total_ns)));
            (format!("`{name}`: {} on rank {}, mean {mean}", time(spread.max_ns as f64), spread.slowest), place)
        });
        let remedy = "The other ranks wait for it at their next exchange. Divide the work more evenly, or check that rank's node.";
        analysis.advice(("imbalance", "Uneven work between ranks"), at_stake_ns, evidence, remedy)
    })
}
