//! Rules on kernels.
//!
//! - `tiny-kernels`: the program's kernels that average under 10 µs, or 20 µs when fenced, have
//!   `LEAST_LAUNCHES` together. At stake are their time and the short gaps between them, less what longer
//!   kernels hide on a GPU. Fusing is advised only if one directly follows another.
//! - `unnamed-kernels`: a kernel that matters has no label and no location. A label explains its time and does
//!   not shorten it. A plain functor name passes for a label.

use super::item::{Advice, RESTART_NS, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::gap_rows::sum_gaps;
use crate::units::{count, counted, ratio};
use kokkoscope_common::Label;
use kokkoscope_profile::cpp_type::is_unlabelled;
use kokkoscope_profile::{Node, Timing};

const LEAST_LAUNCHES: f64 = 1000.0;

pub fn tiny_kernels<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    // Two fences add about 10 µs to each kernel.
    let limit_ns = if analysis.profile.timing.contains(&Timing::Fenced) { 20e3 } else { 10e3 };
    let each_ns = |row: &Node| ratio(row.work_ns() as f64, row.calls() as f64);
    // What Kokkos launches itself is not the user's to change.
    let mut is_tiny = vec![false; analysis.rows.len()];
    for (node, (&row, &is_enclosed)) in
        analysis.profile.nodes.iter().zip(analysis.row_of.iter().zip(&analysis.is_enclosed))
    {
        is_tiny[row] |= node.kind.is_kernel()
            && !is_enclosed
            && !analysis.profile.lacks_times_of(&analysis.rows[row])
            && !node.name.starts_with("Kokkos::")
            && each_ns(&analysis.rows[row]) < limit_ns;
    }
    let rows: Vec<_> = analysis.rows.iter().enumerate().filter(|(at, _)| is_tiny[*at]).collect();
    let sum = |of: &dyn Fn(&Node) -> u64| rows.iter().map(|(_, row)| analysis.mean(of(row))).sum::<f64>();
    // Fused kernels also share their loads and stores, so all of their time is at stake.
    let overhead = |row: &Node| match row.device {
        Some(device) => {
            row.host.total_ns.min(row.host.calls.saturating_mul(RESTART_NS as u64)).max(device.total_ns)
        }
        None => row.host.total_ns,
    };
    // Launches cost nothing while the GPU is busy with longer kernels.
    let unhidden =
        analysis.profile.device.map_or(f64::MAX, |it| analysis.mean(it.idle_ns) + sum(&Node::work_ns));
    let row_of = |node| analysis.row_of[node as usize];
    let mut neighbours =
        sum_gaps(analysis.profile.gaps.iter(), |gap| [gap.after, gap.before].map(|end| end.map(row_of)));
    neighbours.retain(|it| {
        [it.gap.after, it.gap.before].iter().all(|end| end.is_some_and(|node| is_tiny[row_of(node)]))
            && ratio(it.host.total_ns as f64, it.host.calls as f64) < limit_ns
    });
    // Kokkos prepares a launch before it tells the tool.
    let between_ns: f64 = neighbours.iter().map(|it| analysis.mean(it.host.total_ns)).sum();
    let (launches, at_stake_ns) = (sum(&Node::calls), (sum(&overhead) + between_ns).min(unhidden));
    if launches < LEAST_LAUNCHES || !analysis.matters(at_stake_ns) {
        return None;
    }
    let next_tiny = |at: usize| {
        let mostly = neighbours.iter().find(|it| {
            it.gap.after.map(row_of) == Some(at) && it.host.calls > analysis.rows[at].calls() / 2
        })?;
        mostly.gap.before.map(row_of)
    };
    let cases = largest(rows, |(_, row)| overhead(row) as f64);
    let summary =
        format!("{} launches of kernels that run for under {} µs.", count(launches), limit_ns / 1e3);
    let lines = cases.iter().map(|&(at, row)| {
        let next = next_tiny(at).map(|next| match next == at {
            true => ", back to back".into(),
            false => format!(", directly before `{}`", analysis.short_name(&analysis.rows[next])),
        });
        let (calls, each) = (
            counted(analysis.mean(row.calls()), "call"),
            analysis.work_time(&Subject::Row(at), each_ns(row)),
        );
        analysis.case(Subject::Row(at), format!("{calls} of {each}{}", next.unwrap_or_default()))
    });
    let remedy = match cases.iter().any(|case| next_tiny(case.0).is_some()) {
        true => {
            "Fuse launches that follow each other directly, unless the later needs all results of the earlier. \
                 Otherwise give each launch more work."
        }
        false => "Give each launch more work, or launch less often.",
    };
    Some(analysis.advice(("tiny-kernels", "Many tiny kernels"), at_stake_ns, (summary, lines), remedy))
}

/// A kernel whose location is known can be found without a label, and gets no advice.
pub fn unnamed_kernels<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let ns = |(_, row): &(usize, &Node)| analysis.mean(row.work_ns());
    let is_unnamed =
        |row: &Node| row.kind.is_kernel() && (row.name == Label::UNNAMED || is_unlabelled(&row.name));
    let rows = analysis.kernel_rows().filter(|it| is_unnamed(it.1) && analysis.matters(ns(it)));
    let rows: Vec<_> = rows.filter(|(_, row)| analysis.locations.of(row.stack).is_none()).collect();
    let at_stake_ns = rows.iter().map(ns).reduce(|a, b| a + b)?;
    let summary = format!(
        "The time of {} is listed under a C++ type or no name.",
        counted(rows.len() as f64, "kernel")
    );
    let case = |it: (usize, &Node)| {
        analysis.case(Subject::Row(it.0), analysis.work_time(&Subject::Row(it.0), ns(&it)))
    };
    let remedy = "Pass a label first, as in `parallel_for(\"update\", ...)`, so that reports can say which loop this is.";
    Some(analysis.advice(
        ("unnamed-kernels", "Unnamed kernels"),
        at_stake_ns,
        (summary, largest(rows, ns).into_iter().map(case)),
        remedy,
    ))
}
