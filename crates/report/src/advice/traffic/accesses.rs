//! Advice on lines for which a GPU would move much more than they need. Those with one remedy are one item.

use crate::Analysis;
use crate::advice::item::{Advice, Case, MOST_CASES};
use crate::traffic::{Line, Remedies, Remedy, ordinal};
use crate::units::{counted, ratio};
use kokkoscope_profile::traffic::{Counts, Pattern};

/// A line pays once it moves so many times what it needs. Rows that start within a sector stay below this.
const LEAST_EXCESS: f64 = 1.6;
/// Of all that the kernels move.
const LEAST_SHARE: f64 = 0.05;
/// A sector that waits in line at one address takes a hundred times as long as one that is moved among others.
const LEAST_PILED_SHARE: f64 = 0.002;
const LEAST_BYTES: f64 = 65536.0;

pub fn wasted_bytes<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let (remedies, moved) = (Remedies::new(analysis.accesses()), analysis.traffic().moved_bytes as f64);
    let pays =
        |line: &Line<'_>| line.counts.moved_bytes as f64 >= LEAST_EXCESS * line.counts.needed_bytes as f64;
    let mut groups = Vec::<(Remedy, Vec<Line<'_>>)>::new();
    for line in analysis.traffic_lines().into_iter().filter(pays) {
        let Some(remedy) = remedies.of(line.site) else { continue };
        match groups.iter_mut().find(|group| group.0 == remedy) {
            Some((_, lines)) => lines.push(line),
            None => groups.push((remedy, vec![line])),
        }
    }
    let item = |(remedy, lines): (Remedy, Vec<Line<'_>>)| {
        let sum: Counts = lines.iter().map(|line| line.counts).sum();
        let (wasted, share) = (analysis.mean(sum.wasted_bytes()), ratio(sum.wasted_bytes() as f64, moved));
        let finding = format!(
            "A GPU would move {} where {} are needed, at {}.",
            analysis.estimated_size(sum.moved_bytes),
            analysis.estimated_size(sum.needed_bytes),
            counted(lines.len() as f64, "place")
        );
        let is_large = |line: &&Line<'_>| line.counts.wasted_bytes() >= lines[0].counts.wasted_bytes() / 50;
        let shown = &lines[..lines.iter().take(MOST_CASES).take_while(is_large).count()];
        let cases = shown.iter().map(|line| case(analysis, line));
        let advice = analysis.advice(rule(remedy), 0.0, (finding, cases), in_words(remedy, shown));
        let least_share = if remedy == Remedy::Reduce { LEAST_PILED_SHARE } else { LEAST_SHARE };
        (share >= least_share && wasted >= LEAST_BYTES).then(|| advice.wasting(wasted, share, "bytes moved"))
    };
    groups.into_iter().filter_map(item).collect()
}

fn case<'a>(analysis: &Analysis<'a>, line: &Line<'_>) -> Case<'a> {
    let kernel = analysis.short_name(&analysis.rows[line.row]);
    let cost = match line.site.pattern {
        Pattern::Piled { .. } => String::new(),
        _ => format!(", {}", line.sectors_in_words()),
    };
    let wasted = analysis.estimated_size(line.counts.wasted_bytes());
    let facts = format!("\"{}\" in `{kernel}`: {}{cost}, {wasted} wasted", line.site.view, line.cause());
    Case::plain(facts, line.place.clone())
}

fn rule(remedy: Remedy) -> (&'static str, &'static str) {
    match remedy {
        Remedy::Layout { .. } | Remedy::SameLayouts => ("layout", "A layout that does not fit the threads"),
        Remedy::Reorder { .. } | Remedy::LoopOrder { .. } => ("index-order", "Indices in the wrong order"),
        Remedy::TeamLoop { .. } => ("team-loop", "A team loop over the wrong index"),
        Remedy::Iterate { .. } => ("mdrange-order", "An MDRange that iterates against the layout"),
        Remedy::Tile { .. } => ("mdrange-tile", "A tile that cuts across the layout"),
        Remedy::Transpose => ("transposition", "A transposition in main memory"),
        Remedy::SplitStructs => ("array-of-structs", "An array of structs"),
        Remedy::SplitComponents => ("stride", "Elements at a stride"),
        Remedy::ShareRows => ("row-per-thread", "A row for each thread"),
        Remedy::Renumber => ("indirect", "Indirect accesses"),
        Remedy::Reduce => ("piled-atomics", "Atomics that pile onto few addresses"),
    }
}

/// `"u" and "v"`
fn views(lines: &[Line<'_>]) -> String {
    let mut names = Vec::new();
    for name in lines.iter().map(|line| format!("\"{}\"", line.site.view)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

/// Its warps have whole sectors under every release, and its blocks are large enough to keep a GPU busy, which Kokkos's own
/// choice for two dimensions is not before 5.1. CUDA allows 64 threads along a block's third side.
fn good_tile(rank: usize, is_left: bool) -> String {
    let fastest = if rank == 2 && !is_left { ["128", "1"] } else { ["64", "2"] };
    let mut sides = Vec::from_iter(fastest.into_iter().chain(std::iter::repeat("1")).take(rank.min(8)));
    if !is_left {
        sides.reverse();
    }
    format!("{{{}}}", sides.join(", "))
}

fn in_words(remedy: Remedy, lines: &[Line<'_>]) -> String {
    let (views, side) = (views(lines), |is_left| if is_left { "Left" } else { "Right" });
    match remedy {
        Remedy::Layout { is_left: true } => format!("Give {views} Kokkos::LayoutLeft, which is the default on a GPU."),
        Remedy::Layout { is_left: false } => format!("Reverse the order of the indices of {views}, or use Kokkos::LayoutRight."),
        Remedy::Reorder { index, contiguous } => {
            format!("Exchange the {} and the {} index of {views}.", ordinal(index), ordinal(contiguous))
        }
        Remedy::LoopOrder { contiguous } => {
            format!("Let the {} index of {views} change fastest from one iteration to the next.", ordinal(contiguous))
        }
        Remedy::TeamLoop { contiguous } => format!(
            "Let the innermost TeamThreadRange or ThreadVectorRange run over the {} index of {views}, and the teams over the others.",
            ordinal(contiguous)
        ),
        Remedy::Iterate { rank, is_left } => format!(
            "Give the MDRangePolicy Kokkos::Rank<{rank}, Kokkos::Iterate::{0}, Kokkos::Iterate::{0}>, and a tile such as {1}.",
            side(is_left),
            good_tile(rank, is_left)
        ),
        Remedy::Tile { rank, is_left } => {
            format!("Choose a tile that is long in the contiguous dimension, such as {}.", good_tile(rank, is_left))
        }
        Remedy::Transpose => format!(
            "The kernel's other views need the present order of its loops. Give {views} the other layout if the rest of the \
             program allows it, or let each team move a tile through scratch memory."
        ),
        Remedy::SameLayouts => "Give both sides of the deep_copy one layout.".into(),
        Remedy::SplitStructs => format!("Keep each member of {views} in a view of its own, or at least those that are used here."),
        Remedy::SplitComponents => format!(
            "Store the elements of {views} that are used here side by side, for example as one column of a LayoutLeft view."
        ),
        Remedy::ShareRows => "Share each row among neighbouring threads, with a TeamPolicy and a ThreadVectorRange over the row. Start with a vector length of 4 or 8.".into(),
        Remedy::Renumber => format!(
            "The threads' elements lie at no regular distance, so no other layout or order of loops is sure to help. What \
             helps is that neighbouring iterations use nearby elements of {views}, as they may after a sort. A sort takes time too, so do it rarely."
        ),
        Remedy::Reduce => "Use parallel_reduce, or let each team add up in scratch memory and update each address once. \
             Where the old value is a position in a list, use parallel_scan.".into(),
    }
}
