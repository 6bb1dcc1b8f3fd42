//! The rule `allocation-in-loop`: a loop allocates and frees a view again and again.
//!
//! The rule applies to a label that one frame allocates and frees `least_repeats` times. Empty views do not count.
//! The time at stake is that of the initialization, of the allocator, and of the work that touches fresh pages.
//! The bound is loose, since it includes the useful work of a kernel that touches such pages.

use super::growth::{families, growth_of, head_of};
use super::item::{Advice, Case, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::gap_rows::MOST_NS_PER_FAULT;
use crate::units::{count, ratio, size, time};
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::{FrameType, SpaceHandle};
use kokkoscope_profile::is_fence_of_program;
use kokkoscope_profile::usage::PAGE_FAULTS;
use kokkoscope_profile::{AllocationSite, MetricValues, NodeIndex};
use std::collections::BTreeSet;

/// Kokkos reports none of these times, so each is more than a slow machine takes. A call is an allocation with
/// its free. The time for a byte covers the first touch and the return of fresh pages.
const MOST_NS_PER_HOST_CALL: f64 = 5e3;
const MOST_NS_PER_DEVICE_CALL: f64 = 2e6;
const MOST_NS_PER_FRESH_BYTE: f64 = 3.0;
const MOST_NS_PER_SMALL_FAULT: f64 = 10e3;

fn is_on_host(site: &AllocationSite) -> bool {
    SpaceHandle::new(&site.space).is_host()
}

fn times(analysis: &Analysis<'_>, site: &AllocationSite) -> f64 {
    analysis.mean(site.count.saturating_sub(site.empty))
}

fn sum_over(sites: &[&AllocationSite], of: &dyn Fn(&AllocationSite) -> f64) -> f64 {
    sites.iter().map(|site| of(site)).sum()
}

/// Groups the allocation sites that repeat. A group is one site, or several seldom used sites whose labels
/// differ only in their numbers.
fn repeated_sites<'a>(analysis: &Analysis<'a>) -> Vec<Vec<&'a AllocationSite>> {
    let mut kept: HashMap<_, f64> = HashMap::new();
    for alive in analysis.profile.spaces.iter().flat_map(|space| &space.alive) {
        *kept.entry((alive.node, alive.label.as_str())).or_default() += alive.count as f64;
    }
    // Views of one label that are all alive together have not been reallocated.
    let freed = |site: &&AllocationSite| {
        times(analysis, site) - kept.get(&(site.node, site.label.as_str())).unwrap_or(&0.0)
    };
    let is_often =
        |sites: &[&AllocationSite]| sites.iter().map(freed).sum::<f64>() >= analysis.least_repeats() - 1.0;
    let mut groups = Vec::new();
    for family in families(analysis) {
        let (often, seldom): (Vec<_>, Vec<_>) = family.into_iter().partition(|site| is_often(&[site]));
        groups.extend(often.into_iter().map(|site| vec![site]).chain([seldom]));
    }
    groups.retain(|sites| is_often(sites) && growth_of(analysis, sites).is_none());
    groups
}

/// Bounds the cost of fresh pages by the time of the frames and gaps that have page faults. The time of the
/// nodes in `counted` is left out.
fn fresh_pages_ns(analysis: &Analysis<'_>, counted: &BTreeSet<NodeIndex>) -> f64 {
    let faults = |metrics: &MetricValues| analysis.mean(PAGE_FAULTS.of(metrics));
    let frames = analysis
        .nodes()
        .filter(|(index, node)| node.kind != FrameType::Region && !analysis.is_enclosed[*index as usize]);
    let frames = frames.map(|(index, node)| {
        (faults(&node.metrics), if counted.contains(&index) { 0 } else { node.host.total_ns })
    });
    let gaps = analysis.profile.gaps.iter().map(|gap| (faults(&gap.metrics), gap.host.total_ns));
    let all = analysis
        .profile
        .metrics
        .iter()
        .find(|it| it.name == PAGE_FAULTS.name)
        .map_or(0.0, |it| analysis.mean(it.total));
    let (mut unattributed, mut ns) = (all, 0.0);
    for (faults, total_ns) in frames.chain(gaps) {
        (unattributed, ns) =
            (unattributed - faults, ns + analysis.mean(total_ns).min(faults * MOST_NS_PER_FAULT));
    }
    // The pages go back to the system in a gap without faults, in less time than they took to come.
    ns + (ns / 2.0).min(analysis.host.gaps) + unattributed.max(0.0) * MOST_NS_PER_SMALL_FAULT
}

pub fn in_loop<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let groups = repeated_sites(analysis);
    let sites = groups.concat();
    let mut set_up_ns: HashMap<_, f64> =
        sites.iter().map(|site| ((site.node, site.label.as_str()), 0.0)).collect();
    let frames: HashSet<_> = sites.iter().map(|site| site.node).collect();
    let (mut fences_ns, mut set_ups) = (0.0, BTreeSet::new());
    for (index, node) in analysis.nodes().filter(|(_, node)| frames.contains(&node.parent)) {
        let amount = analysis.amount(node);
        // With a GPU, the fences mostly wait for work that has to be done anyway.
        if node.kind == FrameType::Fence
            && analysis.profile.device.is_none()
            && !is_fence_of_program(&node.name)
        {
            fences_ns +=
                if ["alloc", "free"].iter().any(|word| node.name.contains(word)) { amount.host } else { 0.0 };
        } else if let Some(ns) = node.view_set_up().and_then(|label| set_up_ns.get_mut(&(node.parent, label)))
        {
            *ns += amount.time.max(amount.host);
            set_ups.insert(index);
        }
    }
    let calls_ns = |site: &AllocationSite| {
        times(analysis, site) * if is_on_host(site) { MOST_NS_PER_HOST_CALL } else { MOST_NS_PER_DEVICE_CALL }
    };
    let touch_ns = |site: &AllocationSite| {
        analysis.mean(site.bytes) * if is_on_host(site) { MOST_NS_PER_FRESH_BYTE } else { 0.0 }
    };
    let sum = |of: &dyn Fn(&AllocationSite) -> f64| sum_over(&sites, of);
    let idle_ns = analysis.profile.device.map_or(f64::MAX, |device| analysis.mean(device.idle_ns));
    let parts = [
        ("initialization", set_up_ns.values().sum()),
        ("the allocator", sum(&calls_ns).min(analysis.host.outside).min(idle_ns) + fences_ns),
        ("the work that touches fresh pages", sum(&touch_ns).min(fresh_pages_ns(analysis, &set_ups))),
    ];
    let at_stake_ns = parts.iter().map(|(_, ns)| ns).sum();
    if !analysis.matters(at_stake_ns) {
        return None;
    }
    let named = parts.iter().filter(|(_, ns)| *ns >= 0.05 * at_stake_ns);
    let named =
        Vec::from_iter(named.map(|(what, ns)| format!("{what} up to {}", time(ns.min(analysis.host.wall)))));
    let summary = format!(
        "{} allocations repeat earlier ones: {}.",
        count(sum(&|site| times(analysis, site))),
        named.join(", ")
    );
    let set_up_of = |site: &AllocationSite| set_up_ns[&(site.node, site.label.as_str())];
    let scales = [ratio(parts[1].1, sum(&calls_ns)), ratio(parts[2].1, sum(&touch_ns))];
    let unseen = |site: &AllocationSite| scales[0] * calls_ns(site) + scales[1] * touch_ns(site);
    let weighed = Vec::from_iter(groups.iter().map(|group| (group, sum_over(group, &set_up_of))));
    let weighed = largest(weighed, |(group, set_up_ns)| set_up_ns + sum_over(group, &unseen));
    let cases = weighed.iter().map(|&(group, _)| {
        let (site, name) = head_of(group);
        let frame = site.node.map(|node| format!(" in `{}`", analysis.short_name(analysis.tree.node(node))));
        let times = sum_over(group, &|site| times(analysis, site));
        let each = size(ratio(sum_over(group, &|site| analysis.mean(site.bytes)), times));
        let facts = format!(
            "{name}{}: {} times {each} of {} memory",
            frame.unwrap_or_default(),
            count(times),
            site.space
        );
        let set_up =
            set_ups.iter().find(|&&node| analysis.tree.node(node).view_set_up() == Some(&site.label));
        let subjects = Vec::from_iter(set_up.map(|&node| Subject::Row(analysis.row_of[node as usize])));
        Case { subjects, ..Case::plain(facts, analysis.allocation_location(site)) }
    });
    let mut remedy =
        String::from("Allocate the view, or the object that holds it, once outside the loop, and reuse it.");
    if weighed.first().is_some_and(|(_, set_up_ns)| *set_up_ns > 0.0) {
        remedy += " If it is overwritten anyway, Kokkos::WithoutInitializing saves the initialization.";
    }
    Some(analysis.advice(
        ("allocation-in-loop", "Allocation inside a hot loop"),
        at_stake_ns,
        (summary, cases),
        remedy,
    ))
}
