//! Patterns that commonly cost a Kokkos program time or memory. docs/advice.md states each rule.

mod host;
mod item;
mod kernels;
mod memory;
mod occupancy;

pub use item::Advice;

use crate::Analysis;
use kokkoscope_common::FrameType;

/// On the loop if there is one. The most time at stake comes first.
pub fn advise(analysis: &Analysis<'_>) -> Vec<Advice> {
    if !analysis.profile.records(FrameType::For) || !analysis.profile.held_back_by.is_empty() {
        return Vec::new();
    }
    let rules = [
        kernels::tiny_kernels,
        occupancy::underfilled_gpu,
        memory::allocation_in_loop,
        memory::repeated_copies,
        host::fences,
        host::outside_kokkos,
        kernels::unnamed_kernels,
        host::imbalance,
    ];
    let mut advice: Vec<_> = rules.iter().filter_map(|rule| rule(analysis.focus())).collect();
    advice.sort_by(|a, b| b.at_stake_ns.total_cmp(&a.at_stake_ns));
    // It can end a long job, which is worse than any delay.
    memory::growth(analysis.focus()).into_iter().chain(advice).collect()
}
