//! Patterns that commonly cost a Kokkos program time or memory. Each file states its rules.
//!
//! Advice is about each loop, or about the whole run if that has none. An item gives the most that a fix could
//! save per rank, which is the time *at stake*. That is a bound and no forecast, and two items can cover the
//! same time. An item with a time is left out unless that `matters`: 1 ms, and 1% of the loop. A run in which a
//! selector has held back kernels gets no advice, since those kernels look like time outside Kokkos.
//!
//! # Adding a piece of advice
//!
//! 1. Write `pub fn my_rule<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>>` in the file on its subject, or
//!    in a new one. `copies.rs` is a short example. State the rule in the file's comment.
//! 2. Return `None` unless `analysis.matters` holds for the time at stake. Make the `largest` cases with
//!    `analysis.case`, and the item with `analysis.advice`. The rule's name is a value in the JSON, so keep it
//!    stable.
//! 3. List the function in [`advise`]. It goes into `of_mean_times` if its bound is a mean over the ranks, to
//!    which the waiting that it causes is then added. It goes into `others` if not, and into `of_run` if it is
//!    about no loop.
//! 4. Add a test to `tests/command` of a profile that gets the advice and of one that just misses it, and a line
//!    to `docs/profile.md`.
//!
//! Every format and the page show the new item with no change. Advice from `--tool traffic` is in `traffic/`.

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

/// Applies all rules. Advice without a time comes first, and then that with the most time at stake.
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
    // Advice without a time is about what can end a long job or spoil the profile, which is worse than any
    // delay.
    let urgency = |it: &Advice<'_>| if it.at_stake_ns > 0.0 { it.at_stake_ns } else { f64::INFINITY };
    sort_descending(&mut advice, urgency);
    advice
}
