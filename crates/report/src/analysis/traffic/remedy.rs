//! Chooses the change that would make a line's accesses contiguous.
//!
//! A layout that mends one line can spoil another. So a change to a view or to a kernel's loops is advised only
//! if it gains clearly more than it loses in all their accesses together.

use hashbrown::HashMap;
use kokkoscope_profile::traffic::{AccessSite, Coverage, Pattern, Policy, Sharers};

/// A contiguous access to doubles wastes this many times its bytes once each thread has a sector of its own.
const WASTE_IF_SPOILED: f64 = 3.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Remedy {
    Layout { is_left: bool },
    Reorder { index: u8, contiguous: u8 },
    LoopOrder { contiguous: u8 },
    TeamLoop { contiguous: u8, or_is_left: Option<bool> },
    VectorLength,
    Iterate { is_left: bool },
    Tile { is_left: bool },
    Transpose,
    SameLayouts,
    SplitStructs,
    Compact,
    ShareRows,
    InterleaveRows,
    TransposeRows,
    Renumber,
    Reduce,
}

/// The bytes that a change would save, and those that it would waste anew.
#[derive(Clone, Copy, Default)]
struct Balance {
    gain: f64,
    loss: f64,
}

impl Balance {
    /// Two sweeps across each other, or the two sides of a transposition, are about equal, so the gain must be clear.
    fn pays(&self) -> bool {
        self.gain > 1.5 * self.loss
    }
}

/// Weighs a change to each view against all its uses, and a change to each kernel's loops against all its views.
#[derive(Default)]
pub(crate) struct Remedies<'a> {
    views: HashMap<&'a str, Balance>,
    kernels: HashMap<&'a str, Balance>,
}

/// The user cannot change Kokkos's own kernels, and those that fill and copy a view adapt to its layout.
pub(crate) fn is_of_kokkos(site: &AccessSite) -> bool {
    site.kernel.starts_with("Kokkos::")
}

impl<'a> Remedies<'a> {
    pub fn new(sites: &'a [AccessSite]) -> Self {
        let mut all = Self::default();
        for site in sites {
            let [wasted, asked] = [site.counts.wasted_bytes(), site.counts.asked_bytes].map(|it| it as f64);
            let (mut of_other, kernel) = (Balance::default(), all.kernels.entry(&site.kernel).or_default());
            let view =
                if is_of_kokkos(site) { &mut of_other } else { all.views.entry(&site.view).or_default() };
            match site.pattern {
                Pattern::Across { .. } => {
                    (view.gain, kernel.gain) = (view.gain + wasted, kernel.gain + wasted)
                }
                Pattern::Structs { .. } | Pattern::Stride { .. } => view.gain += wasted,
                Pattern::Contiguous => {
                    view.loss += WASTE_IF_SPOILED * asked;
                    kernel.loss += if site.dimensions > 1 { WASTE_IF_SPOILED * asked } else { 0.0 };
                }
                // A gather is cheapest where all that a thread wants lies together.
                Pattern::Indirect { .. } => view.loss += site.counts.moved_bytes as f64,
                Pattern::Uniform | Pattern::Rows { .. } | Pattern::Piled { .. } => {}
            }
        }
        all
    }

    pub fn of(&self, site: &AccessSite) -> Option<Remedy> {
        let may_change_view = self.views.get(site.view.as_str()).is_some_and(Balance::pays);
        let may_change_loops = self.kernels.get(site.kernel.as_str()).is_some_and(Balance::pays);
        let has_one_lane = matches!(site.policy, Policy::Teams { lanes: 1, .. });
        match site.pattern {
            Pattern::Across { coverage: Coverage::ByThreads, .. }
                if site.kernel.starts_with("Kokkos::ViewCopy") =>
            {
                (!may_change_loops).then_some(Remedy::SameLayouts)
            }
            _ if is_of_kokkos(site) => None,
            Pattern::Across { coverage: Coverage::ByEachThread, .. } | Pattern::Rows { .. }
                if has_one_lane && site.nest.is_some_and(|it| it.over == Sharers::Lanes) =>
            {
                Some(Remedy::VectorLength)
            }
            Pattern::Across { index, contiguous, rank, coverage } => {
                let is_left = (index == 0 || index.saturating_add(1) == rank).then_some(index == 0);
                let of_view = is_left
                    .map_or(Remedy::Reorder { index, contiguous }, |is_left| Remedy::Layout { is_left });
                let of_view = may_change_view.then_some(of_view);
                match coverage {
                    Coverage::Little => of_view,
                    _ if site.nest.is_some() && may_change_loops => {
                        Some(Remedy::TeamLoop { contiguous, or_is_left: is_left.filter(|_| may_change_view) })
                    }
                    Coverage::ByEachThread => of_view.or(Some(Remedy::TransposeRows)),
                    Coverage::ByThreads if may_change_loops => Some(of_loops(&site.policy, contiguous)),
                    Coverage::ByThreads => Some(Remedy::Transpose),
                }
            }
            Pattern::Structs { .. } => may_change_view.then_some(Remedy::SplitStructs),
            Pattern::Stride { .. } => may_change_view.then_some(Remedy::Compact),
            Pattern::Rows { are_equal: true } => Some(Remedy::InterleaveRows),
            Pattern::Rows { are_equal: false } => Some(Remedy::ShareRows),
            Pattern::Indirect { .. } => Some(Remedy::Renumber),
            Pattern::Piled { .. } => Some(Remedy::Reduce),
            Pattern::Uniform | Pattern::Contiguous => None,
        }
    }
}

fn of_loops(policy: &Policy, contiguous: u8) -> Remedy {
    let is_left = contiguous == 0;
    match policy {
        Policy::MDRange { iterates_left, .. } if *iterates_left != is_left => Remedy::Iterate { is_left },
        Policy::MDRange { is_default_tile: false, .. } => Remedy::Tile { is_left },
        _ => Remedy::LoopOrder { contiguous },
    }
}
