//! The nested list that `hatchet.GraphFrame.from_literal` takes. Times are seconds per rank.

use crate::analysis::Analysis;
use crate::units::seconds;
use kokkoscope_profile::{Node, NodeIndex};
use serde_json::{Value, json};
use std::io::{self, Write};

fn metrics(analysis: &Analysis<'_>, index: Option<NodeIndex>) -> Value {
    let (profile, node) = (analysis.profile, index.map(|index| analysis.tree.node(index)));
    let (wall, mean) = (&profile.wall, |ns: u64| analysis.mean(ns) / 1e9);
    let spread = profile.spread(node.map_or(wall, Node::work));
    let mut metrics = json!({
        "time": mean(analysis.self_ns(index)),
        "time (inc)": mean(node.map_or(wall, |node| &node.host).total_ns),
        "calls": analysis.mean(node.map_or(wall.calls, Node::calls)),
        "rank min": seconds(spread.min_ns),
        "rank max": seconds(spread.max_ns),
        "slowest rank": spread.slowest,
    });
    if analysis.has_device_times() && !index.is_some_and(|index| analysis.tree.is_untimed(index)) {
        metrics["device time"] = mean(node.and_then(|node| node.device).map_or(0, |it| it.total_ns)).into();
        metrics["device time (inc)"] = mean(analysis.tree.subtree(index).device_ns).into();
    }
    for metric in &profile.metrics {
        let value = node.map_or(metric.total, |node| metric.of(&node.metrics));
        metrics[format!("{} (inc)", metric.name)] = analysis.per_rank(metric, value).into();
    }
    metrics
}

/// Writes without recursion, since a tree can be thousands of frames deep.
pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let root = json!({
        "name": analysis.title(),
        "type": "run",
        "timing": analysis.profile.describe_timing(),
        "remarks": analysis.brief_remarks().join("; "),
    });
    let open_node = |frame: Value, index| {
        format!("\n{{\"frame\":{frame},\"metrics\":{},\"children\":[", metrics(analysis, index))
    };
    write!(out, "[{}", open_node(root, None))?;
    let mut open = 0;
    for (index, depth) in analysis.tree.walk() {
        if open > depth {
            write!(out, "{},", "]}".repeat(open - depth))?;
        }
        let Node { name, kind, .. } = analysis.tree.node(index);
        let mut frame = json!({ "name": name, "type": kind });
        if let Some(location) = analysis.location(index).filter(|location| location.code.line.is_some()) {
            (frame["file"], frame["line"]) = (json!(location.code.file), json!(location.code.line));
        }
        out.write_all(open_node(frame, Some(index)).as_bytes())?;
        open = depth + 1;
    }
    writeln!(out, "{}]", "]}".repeat(open + 1))
}
