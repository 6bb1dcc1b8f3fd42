//! The nested list that `hatchet.GraphFrame.from_literal` takes. Times are seconds per rank.

use crate::units::seconds;
use crate::{Analysis, analysis};
use kokkoscope_profile::NodeIndex;
use serde::Serialize;
use serde_json::json;
use std::io::{self, Write};

#[derive(Serialize)]
struct Frame<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
}

#[derive(Serialize)]
struct Metrics {
    time: f64,
    #[serde(rename = "time (inc)")]
    inclusive_time: f64,
    #[serde(rename = "device time", skip_serializing_if = "Option::is_none")]
    device_time: Option<f64>,
    #[serde(rename = "device time (inc)", skip_serializing_if = "Option::is_none")]
    inclusive_device_time: Option<f64>,
    calls: f64,
    #[serde(rename = "rank min")]
    rank_min: f64,
    #[serde(rename = "rank max")]
    rank_max: f64,
    #[serde(rename = "slowest rank")]
    slowest_rank: u32,
}

fn metrics(analysis: &Analysis<'_>, index: Option<NodeIndex>) -> Metrics {
    let (node, wall) = (index.map(|index| analysis.tree.node(index)), &analysis.profile.wall);
    let mean = |ns: u64| analysis.mean(ns) / 1e9;
    let on_device = |ns: u64| analysis.has_device_times().then(|| mean(ns));
    let spread = analysis.profile.spread(node.map_or(wall, analysis::work));
    Metrics {
        time: mean(analysis.self_ns(index)),
        inclusive_time: mean(node.map_or(wall, |node| &node.host).total_ns),
        device_time: on_device(node.and_then(|node| node.device).map_or(0, |device| device.total_ns)),
        inclusive_device_time: on_device(analysis.tree.subtree(index).device_ns),
        calls: analysis.mean(node.map_or(wall.calls, analysis::calls)),
        rank_min: seconds(spread.min_ns),
        rank_max: seconds(spread.max_ns),
        slowest_rank: spread.slowest,
    }
}

/// Written without recursion, since a tree can be thousands of frames deep.
pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let root = json!({
        "name": analysis.title(),
        "type": "run",
        "timing": analysis.profile.describe_timing(),
        "remarks": super::remarks(analysis).join("; "),
    });
    let mut text = b"[".to_vec();
    open_node(&mut text, &root, &metrics(analysis, None))?;
    let mut open = 0;
    for (index, depth) in analysis.tree.walk() {
        if open > depth {
            text.extend(b"]}".repeat(open - depth));
            text.push(b',');
        }
        let node = analysis.tree.node(index);
        open_node(
            &mut text,
            &Frame { name: &node.name, kind: node.kind.name() },
            &metrics(analysis, Some(index)),
        )?;
        open = depth + 1;
    }
    text.extend(b"]}".repeat(open + 1));
    text.extend(b"]\n");
    out.write_all(&text)
}

fn open_node(text: &mut Vec<u8>, frame: &impl Serialize, metrics: &Metrics) -> io::Result<()> {
    text.extend(b"\n{\"frame\":");
    serde_json::to_writer(&mut *text, frame)?;
    text.extend(b",\"metrics\":");
    serde_json::to_writer(&mut *text, metrics)?;
    text.write_all(b",\"children\":[")
}
