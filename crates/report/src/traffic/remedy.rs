//! The change that would make a line's accesses contiguous, without spoiling more elsewhere than it gains.

use hashbrown::HashMap;
use kokkoscope_profile::traffic::{AccessSite, Coverage, Pattern, Policy};

/// A contiguous access to doubles wastes so many times its bytes once each thread has a sector of its own.
const WASTE_IF_SPOILED: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Remedy {
    Layout {
        is_left: bool,
    },
    /// This index of the view must take the place of the contiguous one.
    Reorder {
        index: u8,
        contiguous: u8,
    },
    /// In each of the next four, the threads must run along the contiguous index.
    LoopOrder {
        contiguous: u8,
    },
    TeamLoop {
        contiguous: u8,
    },
    Iterate {
        rank: usize,
        is_left: bool,
    },
    Tile {
        rank: usize,
        is_left: bool,
    },
    /// The kernel needs one order for some views and another for the rest.
    Transpose,
    /// That kernel is Kokkos's `deep_copy`.
    SameLayouts,
    SplitStructs,
    SplitComponents,
    ShareRows,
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
    fn pays(self) -> bool {
        self.gain > self.loss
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
            let [wasted, needed] = [site.counts.wasted_bytes(), site.counts.needed_bytes].map(|it| it as f64);
            let (mut of_other, kernel) = (Balance::default(), all.kernels.entry(&site.kernel).or_default());
            let view =
                if is_of_kokkos(site) { &mut of_other } else { all.views.entry(&site.view).or_default() };
            match site.pattern {
                Pattern::Across { .. } => {
                    (view.gain, kernel.gain) = (view.gain + wasted, kernel.gain + wasted)
                }
                Pattern::Structs { .. } | Pattern::Stride { .. } => view.gain += wasted,
                Pattern::Contiguous => {
                    view.loss += WASTE_IF_SPOILED * needed;
                    kernel.loss += if site.dimensions > 1 { WASTE_IF_SPOILED * needed } else { 0.0 };
                }
                // A gather is cheapest where all that a thread wants lies together.
                Pattern::Indirect => view.loss += site.counts.moved_bytes as f64,
                Pattern::Uniform | Pattern::Rows | Pattern::Piled { .. } => {}
            }
        }
        all
    }

    pub fn of(&self, site: &AccessSite) -> Option<Remedy> {
        let may_change_view = self.views.get(site.view.as_str()).is_some_and(|it| it.pays());
        // A transposition's two sides are about equal, so the loops must gain clearly.
        let may_change_loops =
            self.kernels.get(site.kernel.as_str()).is_some_and(|it| it.gain > 1.5 * it.loss);
        match site.pattern {
            Pattern::Across { coverage: Coverage::ByThreads, .. }
                if site.kernel.starts_with("Kokkos::ViewCopy") =>
            {
                (!may_change_loops).then_some(Remedy::SameLayouts)
            }
            _ if is_of_kokkos(site) => None,
            Pattern::Across { index, contiguous, rank, coverage } => {
                let of_view = may_change_view.then_some(match index {
                    0 => Remedy::Layout { is_left: true },
                    _ if index + 1 == rank => Remedy::Layout { is_left: false },
                    _ => Remedy::Reorder { index, contiguous },
                });
                match coverage {
                    Coverage::Little => of_view,
                    Coverage::ByEachThread => of_view.or(Some(Remedy::ShareRows)),
                    Coverage::ByThreads if may_change_loops => Some(of_loops(&site.policy, contiguous)),
                    Coverage::ByThreads => Some(Remedy::Transpose),
                }
            }
            Pattern::Structs { .. } => may_change_view.then_some(Remedy::SplitStructs),
            Pattern::Stride { .. } => may_change_view.then_some(Remedy::SplitComponents),
            Pattern::Rows => Some(Remedy::ShareRows),
            Pattern::Indirect => Some(Remedy::Renumber),
            Pattern::Piled { .. } => Some(Remedy::Reduce),
            Pattern::Uniform | Pattern::Contiguous => None,
        }
    }
}

fn of_loops(policy: &Policy, contiguous: u8) -> Remedy {
    let is_left = contiguous == 0;
    match policy {
        Policy::Teams { .. } => Remedy::TeamLoop { contiguous },
        Policy::MDRange { iterates_left, tile, .. } if *iterates_left != is_left => {
            Remedy::Iterate { rank: tile.len(), is_left }
        }
        Policy::MDRange { tile, is_default_tile: false, .. } => Remedy::Tile { rank: tile.len(), is_left },
        Policy::MDRange { .. } | Policy::Range => Remedy::LoopOrder { contiguous },
    }
}
