//! Rules on memory that grows through the whole loop. Neither has a time at stake.
//!
//! - `memory-growth`: the live memory of a label rises by `LEAST_GROWTH`.
//! - `resident-growth`: the process grows by `LEAST_RESIDENT_GROWTH`, beside its views.

use super::item::{Advice, Case, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::names::without_numbers;
use crate::units::{count, size};
use kokkoscope_common::{FrameType, SpaceHandle};
use kokkoscope_profile::usage::PAGE_FAULTS;
use kokkoscope_profile::{AllocationSite, SizeHistory, size_at};
use std::collections::BTreeMap;

/// Growth of views matters from this many bytes, or from this share of their space's peak.
const LEAST_GROWTH: (f64, f64) = ((1 << 20) as f64, 0.01);
/// Growth of the process must exceed both of these, since the tool and MPI grow a little too.
const LEAST_RESIDENT_GROWTH: (f64, f64) = ((32 << 20) as f64, 0.05);

/// Samples a size after one, three, five, seven and nine tenths of the steps.
fn sizes(analysis: &Analysis<'_>, size: impl Fn(u64) -> f64) -> Option<[f64; 5]> {
    let steady = analysis.steady_loop()?;
    Some([0.1, 0.3, 0.5, 0.7, 0.9].map(|share| size(steady.time_after(share))))
}

/// Takes the lowest size around each of the times of `sizes`, so that what each step frees again does not
/// count.
fn lows(analysis: &Analysis<'_>, history: &SizeHistory) -> Option<[f64; 5]> {
    let fifth = analysis.profile.span().end.saturating_sub(analysis.profile.span().start) / 5;
    sizes(analysis, |middle| {
        let near =
            history.iter().filter(|(time, _)| time.abs_diff(middle) <= fifth / 2).map(|(_, bytes)| *bytes);
        near.fold(size_at(history, middle), u64::min) as f64
    })
}

/// Returns by how much a size rises over the whole loop, or `None` unless it rises all along.
fn rise(sizes: [f64; 5]) -> Option<f64> {
    sizes.is_sorted_by(|a, b| a < b).then(|| (sizes[4] - sizes[0]) / 0.8)
}

/// Groups the allocation sites of each space whose labels differ only in their numbers.
pub fn families<'a>(analysis: &Analysis<'a>) -> Vec<Vec<&'a AllocationSite>> {
    let mut by_label = BTreeMap::<_, Vec<_>>::new();
    for site in &analysis.profile.allocations {
        by_label.entry((&site.space, without_numbers(&site.label))).or_default().push(site);
    }
    by_label.into_values().collect()
}

/// Returns the allocation site that stands for a family, and the family's name.
pub fn head_of<'a>(sites: &[&'a AllocationSite]) -> (&'a AllocationSite, String) {
    let site = sites.iter().rev().max_by_key(|site| site.count).unwrap_or(&sites[0]);
    let others = if sites.iter().any(|it| it.label != site.label) { " and labels like it" } else { "" };
    (site, format!("`{}`{others}", site.label))
}

pub fn growth_of(analysis: &Analysis<'_>, sites: &[&AllocationSite]) -> Option<f64> {
    rise(sizes(analysis, |time| sites.iter().map(|site| size_at(&site.live, time) as f64).sum())?)
}

pub fn of_views<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let steps = analysis.steady_loop()?.steps as f64;
    let peak = |name| {
        analysis.profile.spaces.iter().find(|it| it.name == name).map_or(0.0, |it| it.peak.bytes as f64)
    };
    let grown = families(analysis).into_iter().filter_map(|sites| {
        let least = LEAST_GROWTH.0.min(LEAST_GROWTH.1 * peak(sites[0].space.as_str()));
        Some((growth_of(analysis, &sites).filter(|&bytes| bytes >= least)?, sites))
    });
    let grown: Vec<_> = grown.collect();
    let all = grown.iter().map(|it| it.0).reduce(|a, b| a + b)?;
    let summary =
        format!("Live memory grows by about {} a step, and {} over the loop.", size(all / steps), size(all));
    let cases = largest(grown, |it| it.0).into_iter().map(|(bytes, sites)| {
        let (site, name) = head_of(&sites);
        let facts = format!("{name}: about {} a step of {} memory", size(bytes / steps), site.space);
        Case::plain(facts, analysis.allocation_location(site))
    });
    let remedy =
        "If that is not meant, let go of the views of earlier steps: a container or a copy still holds them.";
    Some(analysis.advice(("memory-growth", "Memory grows with each step"), 0.0, (summary, cases), remedy))
}

pub fn outside_kokkos<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let (profile, steps) = (analysis.profile, analysis.steady_loop()?.steps as f64);
    let host_spaces = || profile.spaces.iter().filter(|space| SpaceHandle::new(&space.name).is_host());
    let in_views = host_spaces()
        .filter_map(|space| lows(analysis, &space.history))
        .map(|it| (it[4] - it[0]).max(0.0) / 0.8);
    let resident = lows(analysis, &profile.resident)?;
    let is_steady = resident.windows(2).all(|pair| pair[1] - pair[0] >= (resident[4] - resident[0]) / 20.0);
    let bytes = rise(resident).filter(|_| is_steady)? - in_views.sum::<f64>();
    if bytes < LEAST_RESIDENT_GROWTH.0.max(LEAST_RESIDENT_GROWTH.1 * resident[4]) {
        return None;
    }
    let beside =
        if profile.spaces.is_empty() || profile.lacks_allocations { "" } else { " beside that of its views" };
    let summary = format!(
        "Resident memory grows by about {} a step{beside}, and {} over the loop.",
        size(bytes / steps),
        size(bytes)
    );
    let rows = analysis.rows.iter().enumerate().filter(|(_, row)| row.kind != FrameType::Region);
    let of_rows = rows.map(|(at, row)| (Subject::Row(at), PAGE_FAULTS.of(&row.metrics)));
    let faulting =
        of_rows.chain(analysis.gaps().into_iter().map(|row| (Subject::Gap(row.gap), row.page_faults())));
    let most = faulting.max_by_key(|(_, faults)| *faults).filter(|(_, faults)| *faults > 0);
    let case = most.map(|(subject, faults)| {
        let facts = format!(
            "the most page faults, {}, as resident memory grows by about {} a step",
            count(analysis.mean(faults).round()),
            size(bytes / steps)
        );
        analysis.case(subject, facts)
    });
    let remedy = "If that is not meant, look for memory that is never freed or a container that is never cleared. \
                  A large view that is filled bit by bit looks the same, and does no harm.";
    Some(analysis.advice(
        ("resident-growth", "The process grows with each step"),
        0.0,
        (summary, case),
        remedy,
    ))
}
