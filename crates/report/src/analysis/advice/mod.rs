//! Patterns that commonly cost a Kokkos program time or memory. docs/advice.md states each rule.

mod allocations;
mod copies;
mod growth;
mod host;
mod imbalance;
mod item;
mod kernels;
mod occupancy;
mod over_time;
mod regions;
mod traffic;

pub use item::Advice;

use crate::analysis::Analysis;
use crate::facts::order::sort_descending;
use kokkoscope_common::FrameType;

/// On each loop, or on all if there is none. The most time at stake comes first.
pub fn advise<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    if analysis.profile.traffic.is_some() {
        return traffic::advise(analysis);
    }
    if !analysis.profile.records(FrameType::For) || !analysis.profile.held_back_by.is_empty() {
        return Vec::new();
    }
    let of_mean_times = [
        kernels::tiny_kernels,
        occupancy::underfilled_gpu,
        allocations::in_loop,
        copies::repeated,
        host::fences,
        host::outside_kokkos,
        kernels::unnamed_kernels,
        over_time::slowdown,
    ];
    let others = [
        imbalance::between_ranks,
        over_time::stalls,
        over_time::more_calls,
        growth::of_views,
        growth::outside_kokkos,
    ];
    let of_loops = analysis.loops().flat_map(|part| {
        let bounded =
            of_mean_times.iter().filter_map(|rule| Some(imbalance::with_waiting(part, rule(part)?)));
        bounded.chain(others.iter().filter_map(|rule| rule(part)))
    });
    let of_run = regions::missing_pop(analysis).into_iter().chain(over_time::long_set_up(analysis));
    let mut advice: Vec<_> = of_run.chain(of_loops).collect();
    // Advice without a time is of what can end a long job or spoil the profile, which is worse than any delay.
    let urgency = |it: &Advice<'_>| if it.at_stake_ns > 0.0 { it.at_stake_ns } else { f64::INFINITY };
    sort_descending(&mut advice, urgency);
    advice
}
