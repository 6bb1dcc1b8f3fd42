//! Advice on lines for which a GPU would move much more than they need.
//!
//! Lines with the same remedy make one item, which must waste `LEAST_SHARE` and `LEAST_BYTES`. The rules are
//! the remedies of `analysis/traffic`.

use crate::analysis::Analysis;
use crate::analysis::advice::item::{Advice, Case, MOST_CASES};
use crate::analysis::traffic::{Remedies, Remedy, TrafficLine};
use crate::units::{counted, ratio};
use hashbrown::HashSet;
use kokkoscope_profile::traffic::{Counts, Pattern};

/// A line counts once it moves this many times what it needs. Rows that start within a sector stay below that.
const LEAST_EXCESS: f64 = 1.6;
/// An item must waste this share of all that the kernels move.
const LEAST_SHARE: f64 = 0.05;
/// Atomics that queue at one address take about a hundred times as long as their bytes, so less is enough.
const LEAST_PILED_SHARE: f64 = 0.002;
const LEAST_BYTES: f64 = 65536.0;

pub fn wasted_bytes<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let (remedies, moved) = (Remedies::new(analysis.accesses()), analysis.traffic().moved_bytes as f64);
    let pays = |line: &TrafficLine<'_>| {
        line.counts.moved_bytes as f64 >= LEAST_EXCESS * line.counts.needed_bytes as f64
    };
    let mut groups = Vec::<(Remedy, Vec<TrafficLine<'_>>)>::new();
    for line in analysis.traffic_lines().into_iter().filter(pays) {
        let Some(remedy) = remedies.of(line.site) else { continue };
        match groups.iter_mut().find(|group| group.0 == remedy) {
            Some((_, lines)) => lines.push(line),
            None => groups.push((remedy, vec![line])),
        }
    }
    let item = |(remedy, lines): (Remedy, Vec<TrafficLine<'_>>)| {
        let sum: Counts = lines.iter().map(|line| line.counts).sum();
        let (wasted, share) = (analysis.mean(sum.wasted_bytes()), ratio(sum.wasted_bytes() as f64, moved));
        let summary = format!(
            "A GPU would move {} where {} are needed, at {}.",
            analysis.estimated_size(sum.moved_bytes),
            analysis.estimated_size(sum.needed_bytes),
            counted(lines.len() as f64, "place")
        );
        let is_large =
            |line: &&TrafficLine<'_>| line.counts.wasted_bytes() >= lines[0].counts.wasted_bytes() / 50;
        let large = Vec::from_iter(lines.iter().take_while(is_large));
        // The lines for the x, y and z of one view say no more than one of them does.
        let (mut seen, mut cases) = (HashSet::new(), Vec::new());
        for line in &large {
            if cases.len() < MOST_CASES && seen.insert((line.row, &line.site.view)) {
                cases.push(case(analysis, line));
            }
        }
        let advice = analysis.advice(remedy.rule(), 0.0, (summary, cases), remedy.in_words(&large));
        let least_share = if remedy == Remedy::Reduce { LEAST_PILED_SHARE } else { LEAST_SHARE };
        (share >= least_share && wasted >= LEAST_BYTES).then(|| advice.wasting(wasted, share, "bytes moved"))
    };
    groups.into_iter().filter_map(item).collect()
}

fn case<'a>(analysis: &Analysis<'a>, line: &TrafficLine<'_>) -> Case<'a> {
    let kernel = analysis.short_name(&analysis.rows[line.row]);
    let cost = match line.site.pattern {
        Pattern::Piled { .. } => String::new(),
        _ => format!(", {}", line.sectors_in_words()),
    };
    let wasted = analysis.estimated_size(line.counts.wasted_bytes());
    let facts = format!("\"{}\" in `{kernel}`: {}{cost}, {wasted} wasted", line.site.view, line.cause());
    Case::plain(facts, line.location.clone())
}
