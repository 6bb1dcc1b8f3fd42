//! Each remedy's rule and its words.

use super::lines::{TrafficLine, ordinal};
use super::remedy::Remedy;
use crate::units::counted;
use kokkoscope_profile::traffic::Pattern;

const MOST_VIEWS: usize = 4;
/// A block of this many threads keeps a GPU busy. Before 5.1, Kokkos's own tile in two dimensions is a quarter
/// of that.
const THREADS_OF_TILE: u64 = 128;
/// CUDA allows no more threads along a block's third side.
const LONGEST_SIDE: u64 = 64;

/// Returns text such as `"u" and "v"`.
fn views(lines: &[&TrafficLine<'_>]) -> String {
    let mut names = Vec::new();
    for name in lines.iter().map(|line| format!("\"{}\"", line.site.view)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if let Some(rest @ 1..) = names.len().checked_sub(MOST_VIEWS) {
        names.splice(MOST_VIEWS.., [counted(rest as f64, "other view")]);
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

/// Returns text such as `{64, 2}`.
pub(crate) fn in_braces(sides: &[u64]) -> String {
    format!("{{{}}}", Vec::from_iter(sides.iter().map(u64::to_string)).join(", "))
}

/// Proposes a tile that fits a range of these extents, and whose warps have whole sectors under every Kokkos
/// release.
pub(crate) fn good_tile(extents: &[u64], is_left: bool) -> String {
    let (mut sides, mut room) = (extents.to_vec(), THREADS_OF_TILE);
    let fastest_first = (0..sides.len()).map(|at| if is_left { at } else { extents.len() - 1 - at });
    for (position, at) in fastest_first.enumerate() {
        // Before Kokkos 5.1, neighbouring threads take the first dimension even if the last is the fastest.
        let most = match (is_left, position) {
            (false, 0) if extents.len() == 2 => THREADS_OF_TILE,
            (true, _) | (false, 0) => LONGEST_SIDE,
            (false, 1) => 4,
            (false, _) => 1,
        };
        sides[at] = sides[at].min(most).min(room).next_power_of_two();
        room /= sides[at];
    }
    in_braces(&sides)
}

fn side(is_left: bool) -> &'static str {
    if is_left { "Left" } else { "Right" }
}

impl Remedy {
    /// Returns the name and the title of the rule that advises this remedy.
    pub fn rule(self) -> (&'static str, &'static str) {
        match self {
            Self::Layout { .. } | Self::SameLayouts => ("layout", "A layout that does not fit the threads"),
            Self::Reorder { .. } | Self::LoopOrder { .. } => ("index-order", "Indices in the wrong order"),
            Self::TeamLoop { .. } => ("team-loop", "A team loop over the wrong index"),
            Self::VectorLength => ("vector-length", "A vector loop with one lane"),
            Self::Iterate { .. } => ("mdrange-order", "An MDRange that iterates against the layout"),
            Self::Tile { .. } => ("mdrange-tile", "A tile that cuts across the layout"),
            Self::Transpose => ("transposition", "A transposition in main memory"),
            Self::SplitStructs => ("array-of-structs", "An array of structs"),
            Self::Compact => ("stride", "Elements at a stride"),
            Self::ShareRows | Self::InterleaveRows | Self::TransposeRows => {
                ("row-per-thread", "A row for each thread")
            }
            Self::Renumber => ("indirect", "Indirect accesses"),
            Self::Reduce => ("piled-atomics", "Atomics that pile onto few addresses"),
        }
    }

    /// Words the remedy for the lines that it mends, of which there must be at least one.
    pub fn in_words(self, lines: &[&TrafficLine<'_>]) -> String {
        const SHARE: &str = "each row among neighbouring threads, with a TeamPolicy and a ThreadVectorRange over the row. \
            Start with a vector length of 4 or 8.";
        let (views, extents) = (views(lines), &lines[0].site.extents);
        match self {
            Self::Layout { is_left: true } => format!("Give {views} Kokkos::LayoutLeft, which is the default on a GPU."),
            Self::Layout { is_left: false } => {
                format!("Reverse the order of the indices of {views}, or use Kokkos::LayoutRight.")
            }
            Self::Reorder { index, contiguous } => {
                format!("Exchange the {} and the {} index of {views}.", ordinal(index), ordinal(contiguous))
            }
            Self::LoopOrder { contiguous } => {
                format!("Let the {} index of {views} change fastest from one iteration to the next.", ordinal(contiguous))
            }
            Self::TeamLoop { contiguous, or_is_left } => format!(
                "Let the innermost nested loop run over the {} index of {views}{}. A nested MDRange does so with \
                 Kokkos::Iterate::{} in its Rank.",
                ordinal(contiguous),
                or_is_left.map(|it| format!(", or keep the loops and use Kokkos::Layout{}", side(it))).unwrap_or_default(),
                side(contiguous == 0)
            ),
            Self::VectorLength => "Give the TeamPolicy a vector length, such as 8 or 32, as its third argument.".into(),
            Self::Iterate { is_left } => format!(
                "Give the MDRangePolicy Kokkos::Rank<{}, Kokkos::Iterate::{1}, Kokkos::Iterate::{1}>, and a tile such as {2}.",
                extents.len(),
                side(is_left),
                good_tile(extents, is_left)
            ),
            Self::Tile { is_left } => {
                format!("Choose a tile that is long in the contiguous dimension, such as {}.", good_tile(extents, is_left))
            }
            Self::Transpose => format!(
                "The kernel's other views need the present order of its loops. Give {views} the other layout if the rest of \
                 the program allows it, or let each team move a tile through scratch memory."
            ),
            Self::SameLayouts => "Give both sides of the deep_copy one layout.".into(),
            Self::SplitStructs => {
                format!("Keep each member of {views} in a view of its own, or at least those that are used here.")
            }
            Self::Compact => format!(
                "Let neighbouring iterations use neighbouring elements of {views}. Change the order in which the index is \
                 computed, or make interleaved components the columns of a LayoutLeft view."
            ),
            Self::ShareRows => format!("Share {SHARE}"),
            Self::InterleaveRows => format!("Store the rows of {views} as those of a LayoutLeft view. Or else share {SHARE}"),
            Self::TransposeRows => format!(
                "Other accesses need the present layout of {views}. Where an element depends on the one before, work on a \
                 transposed copy. Otherwise share {SHARE}"
            ),
            Self::Renumber => {
                let is_spread = |line: &&TrafficLine<'_>| line.site.pattern == Pattern::Indirect { has_components_apart: true };
                let of_components = " If a thread takes several components of one item, Kokkos::LayoutRight keeps them together.";
                format!(
                    "The threads' elements lie at no regular distance, so no layout is sure to put them side by side. \
                     It helps if neighbouring iterations use nearby elements of {views}, as they may after an occasional sort.{}",
                    if lines.iter().any(is_spread) { of_components } else { "" }
                )
            }
            Self::Reduce => "Use parallel_reduce, or let each team add up in scratch memory and update each address once. \
                Where the old value is a position in a list, use parallel_scan."
                .into(),
        }
    }
}

#[test]
fn a_tile_fits_its_range() {
    assert_eq!(good_tile(&[1000, 1000], true), "{64, 2}");
    assert_eq!(good_tile(&[8, 100, 100, 100], true), "{8, 16, 1, 1}");
    assert_eq!(good_tile(&[1000, 1000], false), "{1, 128}");
    assert_eq!(good_tile(&[100, 100, 20], false), "{1, 4, 32}");
    assert_eq!(good_tile(&[0, u64::MAX], true), "{1, 64}");
}
