//! The rule `missing-pop`: a region is still open when Kokkos ends. It has no time at stake.

use super::item::{Advice, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::units::counted;
use hashbrown::HashSet;
use kokkoscope_common::FrameType;
use kokkoscope_common::warnings::DEEPER_FRAMES;
use kokkoscope_profile::Node;

/// A pop closes the newest region, so the one that stays open may be around the one that lacks its pop.
pub fn missing_pop<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let profile = analysis.profile;
    let (name, &times) = profile.left_open.iter().filter(|it| it.0 != DEEPER_FRAMES).max_by_key(|it| it.1)?;
    // A program that calls `exit` inside its regions has no pop to add.
    if times == 1 && profile.exited_without_finalize {
        return None;
    }
    let is_region = |node: &Node| node.kind == FrameType::Region && node.name != DEEPER_FRAMES;
    let open_row = analysis.rows.iter().position(|row| is_region(row) && row.name == *name)?;
    let is_directly_inside =
        |node: &Node| node.parent.is_some_and(|at| analysis.row_of[at as usize] == open_row);
    let inner = analysis.nodes().filter(|(_, node)| is_region(node) && is_directly_inside(node));
    let inner: HashSet<_> =
        inner.map(|(index, _)| analysis.row_of[index as usize]).filter(|&row| row != open_row).collect();
    let mut inner = Vec::from_iter(
        inner.into_iter().filter(|&row| analysis.mean(analysis.rows[row].calls()) >= times as f64 - 1.0),
    );
    inner.sort_unstable();
    let mut suspects = largest(inner, |&row| f64::from(u8::from(is_closed_elsewhere(analysis, row))));
    suspects.truncate(2);

    let (open, at_least) =
        (analysis.short_name(&analysis.rows[open_row]), profile.left_open.contains_key(DEEPER_FRAMES));
    let times = format!("{}{}", if at_least { "over " } else { "" }, counted(times as f64, "time"));
    let summary = format!("The region `{open}` is left open {times}, so the times of regions are wrong.");
    let of_inner = suspects.into_iter().map(|row| {
        analysis.case(
            Subject::Row(row),
            format!("lacks a pop and takes that of `{open}`, unless `{open}` lacks its own"),
        )
    });
    let cases = of_inner.chain([analysis.case(Subject::Row(open_row), format!("left open {times}"))]);
    let remedy = "Give each pushRegion its popRegion on every path, or use Kokkos::Profiling::ScopedRegion.";
    Some(analysis.advice(("missing-pop", "A region lacks its pop"), 0.0, (summary, cases), remedy))
}

/// Whether the region was popped in another function than the one that pushed it.
fn is_closed_elsewhere(analysis: &Analysis<'_>, row: usize) -> bool {
    let function = |stack| analysis.locations.of(stack).map(|location| location.code.function.clone());
    let ends_it = |region: Option<u32>| region.is_some_and(|at| analysis.row_of[at as usize] == row);
    let mut pops = analysis.profile.gaps.iter().filter(|gap| gap.before.is_none() && ends_it(gap.region));
    pops.any(|gap| {
        gap.before_stack.is_some() && function(gap.before_stack) != function(analysis.rows[row].stack)
    })
}
