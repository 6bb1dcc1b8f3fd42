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
        let shown = &lines[..lines.len().min(MOST_CASES)];
        let cases = shown.iter().map(|line| case(analysis, line));
        let advice = analysis.advice(rule(remedy), 0.0, (finding, cases), in_words(remedy, shown));
        (share >= LEAST_SHARE && wasted >= LEAST_BYTES).then(|| advice.wasting(wasted, share, "bytes moved"))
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
    Case::plain(facts, line.place.as_ref().map(|place| place.in_words()))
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

/// A warp then lies along the contiguous dimension under every release. CUDA allows 64 threads along a block's last side.
fn good_tile(rank: usize, is_left: bool) -> String {
    let side = |at| if at == if is_left { 0 } else { rank - 1 } { "64" } else { "1" };
    format!("{{{}}}", Vec::from_iter((0..rank).map(side)).join(", "))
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
        Remedy::Iterate { rank, is_left, has_tile } => format!(
            "Give the MDRangePolicy Kokkos::Rank<{rank}, Kokkos::Iterate::{0}, Kokkos::Iterate::{0}>{1}.",
            side(is_left),
            if has_tile { format!(", and a tile such as {}", good_tile(rank, is_left)) } else { String::new() }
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
        Remedy::ShareRows => "Share each row among neighbouring threads, with a TeamPolicy and a ThreadVectorRange over the row.".into(),
        Remedy::Renumber => format!(
            "No layout or order of loops makes this contiguous. It gets cheaper only if neighbouring iterations use nearby \
             elements of {views}, as they may after a sort."
        ),
        Remedy::Reduce => "Use parallel_reduce, or let each team add up in scratch memory and make one atomic update for each address.".into(),
    }
}
