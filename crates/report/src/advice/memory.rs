//! Advice on allocations and copies.

use super::host::is_the_programs;
use super::item::{Advice, RESTART_NS, evidence, largest};
use crate::Analysis;
use crate::analysis::{Amount, is_fill};
use crate::units::{count, ratio, size, time};
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::{FrameType, SpaceHandle};
use kokkoscope_profile::{AllocationSite, level_at};
use std::collections::BTreeMap;

/// Growth matters from this many bytes, or from this share of its space's peak.
const LEAST_GROWTH: (f64, f64) = ((1 << 20) as f64, 0.01);

/// The label of the view that one of Kokkos's own kernels sets up or tears down.
fn view_of(kernel: &str) -> Option<&str> {
    let rest = kernel.strip_prefix("Kokkos::View::")?;
    let rest = rest.strip_prefix("initialization [").or_else(|| rest.strip_prefix("destruction ["))?;
    Some(rest.rsplit_once(']')?.0)
}

pub fn allocation_in_loop(analysis: &Analysis<'_>) -> Option<Advice> {
    let profile = analysis.profile;
    let mut kept: HashMap<_, f64> = HashMap::new();
    for alive in profile.spaces.iter().flat_map(|space| &space.alive) {
        *kept.entry((alive.node, alive.label.as_str())).or_default() += alive.count as f64;
    }
    let times = |site: &AllocationSite| analysis.mean(site.count.saturating_sub(site.empty));
    // Many views of one label that are all alive together are no loop.
    let repeats = |site: &&AllocationSite| {
        let kept = kept.get(&(site.node, site.label.as_str())).unwrap_or(&0.0);
        times(site) - kept >= analysis.often() - 1.0 && growth_of(analysis, &[site]).is_none()
    };
    let sites: Vec<_> = profile.allocations.iter().filter(repeats).collect();
    let mut costs: HashMap<_, f64> =
        sites.iter().map(|site| ((site.node, site.label.as_str()), 0.0)).collect();
    let (frames, mut at_stake_ns): (HashSet<_>, _) = (sites.iter().map(|site| site.node).collect(), 0.0);
    for (_, node) in analysis.nodes().filter(|(_, node)| frames.contains(&node.parent)) {
        let Amount { time, host, .. } = analysis.amount(node);
        if node.kind == FrameType::Fence {
            // With a GPU, they mostly wait for work that has to be done anyway.
            let is_ours =
                !is_the_programs(&node.name) && ["alloc", "free"].iter().any(|word| node.name.contains(word));
            at_stake_ns += if is_ours && profile.device.is_none() { host } else { 0.0 };
        } else if let Some(cost) = view_of(&node.name).and_then(|label| costs.get_mut(&(node.parent, label)))
        {
            *cost += time.max(host);
            at_stake_ns += time.max(host);
        }
    }
    if !analysis.matters(at_stake_ns) {
        return None;
    }
    let finding = format!(
        "{} allocations repeat earlier ones. At stake are their initialization and fences; the allocator's own time is unknown.",
        count(sites.iter().map(|site| times(site)).sum())
    );
    let cases = largest(sites, |site| costs[&(site.node, site.label.as_str())]);
    let evidence = evidence(finding, &cases, |site| {
        let frame = site.node.map(|node| format!(" in `{}`", analysis.short_name(analysis.tree.node(node))));
        let (times, each) = (times(site), size(ratio(analysis.mean(site.bytes), times(site))));
        let facts = format!(
            "`{}`{}: {} times {each} of {} memory",
            site.label,
            frame.unwrap_or_default(),
            count(times),
            site.space
        );
        (facts, analysis.stack_place(site.stack))
    });
    let remedy = "Allocate the view once, outside the loop, and reuse it. If it is overwritten anyway, \
                  Kokkos::WithoutInitializing saves the initialization.";
    Some(analysis.advice(
        ("allocation-in-loop", "Allocation inside a hot loop"),
        at_stake_ns,
        evidence,
        remedy,
    ))
}

/// The bytes by which these sites grow over the loop, if they do so all along it.
fn growth_of(analysis: &Analysis<'_>, sites: &[&AllocationSite]) -> Option<f64> {
    let span = analysis.steady_loop().map(|_| analysis.profile.span())?;
    let level = |tenths: u64| -> f64 {
        let time = span.start + span.end.saturating_sub(span.start) / 10 * tenths;
        sites.iter().map(|site| level_at(&site.live, time) as f64).sum()
    };
    let levels = [1, 3, 5, 7, 9].map(level);
    levels.is_sorted_by(|a, b| a < b).then(|| (levels[4] - levels[0]) / 0.8)
}

pub fn growth(analysis: &Analysis<'_>) -> Option<Advice> {
    let steps = analysis.steady_loop()?.steps as f64;
    // A label may hold the number of its step.
    let mut by_label = BTreeMap::<_, Vec<_>>::new();
    for site in &analysis.profile.allocations {
        by_label
            .entry((&site.space, site.label.replace(|it: char| it.is_ascii_digit(), "")))
            .or_default()
            .push(site);
    }
    let peak = |name| {
        analysis.profile.spaces.iter().find(|it| it.name == name).map_or(0.0, |it| it.peak.bytes as f64)
    };
    let grown = by_label.into_values().filter_map(|sites| {
        let least = LEAST_GROWTH.0.min(LEAST_GROWTH.1 * peak(sites[0].space.as_str()));
        Some((growth_of(analysis, &sites).filter(|&bytes| bytes >= least)?, sites))
    });
    let grown: Vec<_> = grown.collect();
    let all = grown.iter().map(|it| it.0).reduce(|a, b| a + b)?;
    let finding =
        format!("Live memory grows by about {} a step, and {} over the loop.", size(all / steps), size(all));
    let evidence = evidence(finding, &largest(grown, |it| it.0), |(bytes, sites)| {
        let site = sites.iter().rev().max_by_key(|site| site.count).unwrap_or(&sites[0]);
        let others = if sites.iter().any(|it| it.label != site.label) { " and labels like it" } else { "" };
        let facts = format!(
            "`{}`{others}: about {} a step of {} memory",
            site.label,
            size(bytes / steps),
            site.space
        );
        (facts, analysis.stack_place(site.stack))
    });
    let remedy =
        "If that is not meant, let go of the views of earlier steps: a container or a copy still holds them.";
    Some(analysis.advice(("memory-growth", "Memory grows with each step"), 0.0, evidence, remedy))
}

pub fn repeated_copies(analysis: &Analysis<'_>) -> Option<Advice> {
    let is_host = |space: &str| SpaceHandle::new(space).is_host();
    let mut all = Amount::default();
    let mut copies = Vec::new();
    for (at, row) in analysis.rows.iter().enumerate() {
        if let Some(copy) = row.transfer.as_ref().filter(|copy| is_host(&copy.to) != is_host(&copy.from))
            && !is_fill(row)
            && analysis.mean(row.calls()) >= analysis.often().min(10.0)
        {
            let mut amount = analysis.amount(row);
            // The host also prepares a copy, and waits for it.
            amount.time = amount.host.min(amount.time + amount.calls * RESTART_NS).max(amount.time);
            all += amount;
            copies.push((at, copy, amount));
        }
    }
    analysis.matters(all.time).then(|| {
        let finding = match analysis.profile.source.is_stack() {
            true => format!("{} repeated copies take {}.", count(all.calls), time(all.time)),
            false => format!("{} repeated copies move {}.", count(all.calls), size(all.bytes)),
        };
        let evidence = evidence(finding, &largest(copies, |it| it.2.time), |&(at, copy, amount)| {
            let (name, times) = (analysis.short_name(&analysis.rows[at]), count(amount.calls));
            (
                format!("`{name}`: {times} times from {} to {}, {}", copy.from, copy.to, time(amount.time)),
                analysis.row_place(at),
            )
        });
        let remedy =
            "Keep the data on the device between steps, and copy only what the host needs, when it needs it.";
        analysis.advice(
            ("repeated-copies", "Repeated copies between host and device"),
            all.time,
            evidence,
            remedy,
        )
    })
}
