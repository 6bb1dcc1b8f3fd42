//! Patterns that commonly cost a Kokkos program time. docs/reports.md states each rule.

use crate::Analysis;
use crate::analysis::{Amount, is_fill, plain_name};
use crate::terminal::shorten;
use crate::units::{count, counted, percent, ratio, size, time};
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::{FrameType, Label, SpaceHandle};
use kokkoscope_profile::{Node, NodeIndex, Timing};
use serde::Serialize;
use std::collections::BTreeMap;

/// Less time than this is never worth advice.
const LEAST_NS: f64 = 1e6;
/// How often something must happen on a rank to count as being in a loop.
const LOOP_CALLS: f64 = 100.0;

#[derive(Debug, Serialize)]
pub struct Advice {
    pub rule: &'static str,
    pub title: &'static str,
    /// Measured time that a fix would cut into, per rank.
    pub at_stake_ns: f64,
    /// The finding, and then its largest cases.
    pub evidence: Vec<String>,
    pub remedy: &'static str,
}

/// The most time at stake first.
pub fn advise(analysis: &Analysis<'_>) -> Vec<Advice> {
    let rules = [
        tiny_kernels,
        allocation_in_loop,
        repeated_copies,
        fences,
        outside_kokkos,
        unnamed_kernels,
        imbalance,
    ];
    let mut advice: Vec<_> = rules.iter().filter_map(|rule| rule(analysis)).collect();
    advice.sort_by(|a, b| b.at_stake_ns.total_cmp(&a.at_stake_ns));
    advice
}

fn matters(analysis: &Analysis<'_>, ns: f64, least_share: f64) -> bool {
    ns >= LEAST_NS && analysis.share(ns) >= least_share
}

fn quoted(name: &str) -> String {
    format!("`{}`", shorten(name, 60))
}

/// The finding, and a line for each of the three heaviest cases.
fn evidence<T>(
    finding: String,
    mut cases: Vec<T>,
    weight: impl Fn(&T) -> f64,
    line: impl Fn(&T) -> String,
) -> Vec<String> {
    cases.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    [finding].into_iter().chain(cases.iter().take(3).map(line)).collect()
}

/// The label of the view that one of Kokkos's own kernels sets up or tears down.
fn view_of(kernel: &str) -> Option<&str> {
    let rest = kernel.strip_prefix("Kokkos::View::")?;
    let rest = rest.strip_prefix("initialization [").or_else(|| rest.strip_prefix("destruction ["))?;
    Some(rest.rsplit_once(']')?.0)
}

fn tiny_kernels(analysis: &Analysis<'_>) -> Option<Advice> {
    // Two fences add about 10 µs to each kernel.
    let limit_ns = if analysis.profile.timing.contains(&Timing::Fenced) { 20e3 } else { 10e3 };
    let each_ns = |row: &Node| ratio(row.work_ns() as f64, row.calls() as f64);
    let mut rows: Vec<_> =
        analysis.rows.iter().filter(|row| row.kind.is_kernel() && each_ns(row) < limit_ns).collect();
    rows.retain(|row| view_of(&row.name).is_none());
    let launches: f64 = rows.iter().map(|row| analysis.mean(row.calls())).sum();
    let at_stake_ns = rows.iter().map(|row| analysis.mean(row.host.total_ns.max(row.work_ns()))).sum();
    (launches >= 10.0 * LOOP_CALLS && matters(analysis, at_stake_ns, 0.05)).then(|| Advice {
        rule: "tiny-kernels",
        title: "Many tiny kernels",
        at_stake_ns,
        evidence: evidence(
            format!("{} launches of kernels that run for under {} µs.", count(launches), limit_ns / 1e3),
            rows,
            |row| row.calls() as f64,
            |row| format!("{}: {} of {}", quoted(&row.name), counted(analysis.mean(row.calls()), "call"), time(each_ns(row))),
        ),
        remedy: "A launch costs about as much as such a kernel. Fuse neighbouring kernels, or give each launch more work.",
    })
}

fn allocation_in_loop(analysis: &Analysis<'_>) -> Option<Advice> {
    let profile = analysis.profile;
    let mut kept: HashMap<_, f64> = HashMap::new();
    for alive in profile.spaces.iter().flat_map(|space| &space.alive) {
        *kept.entry((alive.node, alive.label.as_str())).or_default() += alive.count as f64;
    }
    // Many views of one label that are all alive together are no loop.
    let mut sites: Vec<_> = profile.allocations.iter().collect();
    sites.retain(|site| {
        analysis.mean(site.count) - kept.get(&(site.node, site.label.as_str())).unwrap_or(&0.0)
            >= LOOP_CALLS - 1.0
    });
    let mut labels: HashMap<Option<NodeIndex>, HashSet<&str>> = HashMap::new();
    for site in &sites {
        labels.entry(site.node).or_default().insert(&site.label);
    }
    let is_cost = |node: &&Node| {
        labels.get(&node.parent).is_some_and(|labels| match node.kind {
            FrameType::Fence => ["alloc", "free"].iter().any(|word| node.name.contains(word)),
            _ => view_of(&node.name).is_some_and(|label| labels.contains(label)),
        })
    };
    let amounts = profile.nodes.iter().filter(is_cost).map(|node| analysis.amount(node));
    let at_stake_ns = amounts.fold(0.0, |sum, amount| sum + amount.time.max(amount.host));
    let allocations: f64 = sites.iter().map(|site| analysis.mean(site.count)).sum();
    let is_hot =
        matters(analysis, at_stake_ns, 0.02) || ratio(allocations, analysis.host.wall / 1e9) >= 100.0;
    is_hot.then(|| Advice {
        rule: "allocation-in-loop",
        title: "Allocation inside a hot loop",
        at_stake_ns,
        evidence: evidence(
            format!(
                "{} allocations repeat earlier ones. At stake are their initialization and fences; the \
                 allocator's own time is unknown.",
                count(allocations)
            ),
            sites,
            |site| site.bytes as f64,
            |site| {
                let place = site.node.map(|node| format!(" in {}", quoted(&analysis.tree.node(node).name)));
                let (times, each) =
                    (count(analysis.mean(site.count)), size(ratio(site.bytes as f64, site.count as f64)));
                let (label, place) = (quoted(&site.label), place.unwrap_or_default());
                format!("{label}{place}: {times} times {each} of {} memory", site.space)
            },
        ),
        remedy: "Allocate the view once, outside the loop, and reuse it.",
    })
}

fn repeated_copies(analysis: &Analysis<'_>) -> Option<Advice> {
    let is_host = |space: &str| SpaceHandle::new(space).is_host();
    let mut sums: BTreeMap<_, Amount> = BTreeMap::new();
    for node in &analysis.profile.nodes {
        if let Some(copy) = node.transfer.as_ref().filter(|copy| is_host(&copy.to) != is_host(&copy.from))
            && !is_fill(node)
        {
            *sums.entry((plain_name(node), &copy.from, &copy.to)).or_default() += analysis.amount(node);
        }
    }
    let copies: Vec<_> = sums.into_iter().filter(|(_, amount)| amount.calls >= 10.0).collect();
    let mut all = Amount::default();
    copies.iter().for_each(|(_, amount)| all += *amount);
    matters(analysis, all.time, 0.05).then(|| Advice {
        rule: "repeated-copies",
        title: "Repeated copies between host and device",
        at_stake_ns: all.time,
        evidence: evidence(
            format!("{} repeated copies move {}.", count(all.calls), size(all.bytes)),
            copies,
            |(_, amount)| amount.time,
            |((name, from, to), it)| format!("{}: {} times from {from} to {to}, {}", quoted(name), count(it.calls), time(it.time)),
        ),
        remedy: "Keep the data on the device between steps, and copy only what the host needs, when it needs it.",
    })
}

fn fences(analysis: &Analysis<'_>) -> Option<Advice> {
    let mut sums: BTreeMap<&str, Amount> = BTreeMap::new();
    for (index, node) in analysis.nodes() {
        if node.kind == FrameType::Fence && !analysis.is_enclosed[index as usize] {
            *sums.entry(&node.name).or_default() += analysis.amount(node);
        }
    }
    let (calls, waited_ns) = (sums.values().map(|it| it.calls).sum::<f64>(), analysis.host.fences);
    let mut finding = format!("The host waits {} in {}", time(waited_ns), counted(calls, "fence"));
    // Waiting for a busy GPU costs nothing: the loss is the idle time that the host's own
    // work does not explain.
    let at_stake_ns = match analysis.profile.device.map(|device| analysis.mean(device.idle_ns)) {
        Some(_) if calls < LOOP_CALLS => 0.0,
        Some(idle_ns) => {
            finding += &format!(", and the GPU is idle for {}", time(idle_ns));
            waited_ns.min(idle_ns - analysis.host.outside)
        }
        None => waited_ns,
    };
    matters(analysis, at_stake_ns, 0.1).then(|| Advice {
        rule: "fences",
        title: "Time in fences",
        at_stake_ns,
        evidence: evidence(finding + ".", sums.into_iter().collect(), |(_, it)| it.host, |(name, it)| {
            format!("{}: {}, {}", quoted(name), counted(it.calls, "call"), time(it.host))
        }),
        remedy: "Kernels on one execution space instance already run in order. Fence only before the host reads a result.",
    })
}

fn outside_kokkos(analysis: &Analysis<'_>) -> Option<Advice> {
    let host = analysis.host;
    // The host may do as it likes while the GPU has work.
    let busy_ns = analysis.profile.device.map_or(0.0, |device| analysis.mean(device.busy_ns));
    let at_stake_ns = host.outside.min(host.wall - busy_ns);
    (at_stake_ns >= 100.0 * LEAST_NS && matters(analysis, at_stake_ns, 0.5)).then(|| {
        let regions = analysis.nodes().filter(|(_, node)| node.kind == FrameType::Region && !analysis.report.is_flat);
        let places = regions.map(|(index, _)| Some(index)).chain([None]);
        let mut places: Vec<_> = places.map(|place| (place, analysis.mean(analysis.self_ns(place)))).collect();
        places.retain(|&(_, ns)| ns >= 0.05 * at_stake_ns && !analysis.report.is_flat);
        let finding = format!("{} of the run is in no kernel, copy or fence.", percent(analysis.share(host.outside)));
        Advice {
            rule: "outside-kokkos",
            title: "Much time outside Kokkos",
            at_stake_ns,
            evidence: evidence(finding, places, |place| place.1, |&(place, ns)| match place {
                Some(node) => format!("{} directly in region {}", time(ns), quoted(&analysis.tree.node(node).name)),
                None => format!("{} in no region", time(ns)),
            }),
            remedy: "Look for serial loops, I/O and MPI waits. Kokkos::Profiling::pushRegion narrows them down.",
        }
    })
}

/// Kokkos names a kernel without a label after its functor's type.
fn is_unnamed(name: &str) -> bool {
    let is_lambda = ["{lambda(", "<lambda(", "(lambda at ", "'lambda", "::$_", "__nv_"]
        .iter()
        .any(|it| name.contains(it));
    let is_tagged =
        name.split_once('/').is_some_and(|(functor, tag)| tag.starts_with(&format!("{functor}::")));
    // The Kokkos libraries put template arguments in their own labels.
    let is_template = !name.starts_with("Kokkos") && name.contains("<") && name.contains("Kokkos::");
    name == Label::UNNAMED
        || is_lambda
        || is_tagged
        || is_template
        || name.contains("(anonymous namespace)::")
}

fn unnamed_kernels(analysis: &Analysis<'_>) -> Option<Advice> {
    let rows: Vec<_> =
        analysis.rows.iter().filter(|row| row.kind.is_kernel() && is_unnamed(&row.name)).collect();
    let at_stake_ns = rows.iter().map(|row| analysis.mean(row.work_ns())).sum();
    matters(analysis, at_stake_ns, 0.05).then(|| Advice {
        rule: "unnamed-kernels",
        title: "Unnamed kernels",
        at_stake_ns,
        evidence: evidence(
            format!("The time of {} is listed under a C++ type or no name.", counted(rows.len() as f64, "kernel")),
            rows,
            |row| row.work_ns() as f64,
            |row| format!("{}: {}", quoted(&row.name), time(analysis.mean(row.work_ns()))),
        ),
        remedy: "Pass a label first, as in `parallel_for(\"update\", ...)`, so that reports can say which loop this is.",
    })
}

fn imbalance(analysis: &Analysis<'_>) -> Option<Advice> {
    let excess_ns =
        |node: &&Node| analysis.profile.spread(node.work()).max_ns as f64 - analysis.mean(node.work_ns());
    let mut nodes: Vec<_> =
        analysis.profile.nodes.iter().filter(|node| node.kind != FrameType::Fence).collect();
    nodes.retain(|node| excess_ns(node) >= 100.0 * LEAST_NS && matters(analysis, excess_ns(node), 0.1));
    let at_stake_ns = nodes.iter().map(excess_ns).reduce(f64::max)?;
    let case = |node: &&Node| {
        let (spread, mean) = (analysis.profile.spread(node.work()), time(analysis.mean(node.work_ns())));
        format!(
            "{}: {} on rank {}, mean {mean}",
            quoted(&node.name),
            time(spread.max_ns as f64),
            spread.slowest
        )
    };
    Some(Advice {
        rule: "imbalance",
        title: "Uneven work between ranks",
        at_stake_ns,
        evidence: evidence(
            "The slowest rank takes much longer than the mean.".into(),
            nodes,
            excess_ns,
            case,
        ),
        remedy: "The other ranks wait for it at their next exchange. Divide the work more evenly, or check that rank's node.",
    })
}
