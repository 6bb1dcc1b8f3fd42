//! One page that works offline. The data is JSON in the page, and the scripts of `page/` draw it.

use crate::advice::advise;
use crate::terminal::shorten;
use crate::{Analysis, analysis};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{Node, SpaceMemory, Stats};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, Write};

const PAGE: &str = concat!(
    include_str!("../../page/head.html"),
    "<style>\n",
    include_str!("../../page/page.css"),
    "</style>\n",
    include_str!("../../page/body.html"),
);
const SCRIPTS: [&str; 5] = [
    include_str!("../../page/basics.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/memory.js"),
    include_str!("../../page/sections.js"),
];
const SHORT_NAME_WIDTH: usize = 80;

/// A node or a row, as an array to keep the page small: `frame` in basics.js names the fields.
#[derive(Serialize)]
struct Frame(Option<u32>, FrameType, usize, u64, u64, Option<u64>, u64, Option<Spread>, Vec<f64>);

/// The least and the most time of a rank, the slowest rank, and how many have the frame.
type Spread = (u64, u64, u32, u32);

/// Each name once. A long one comes with its short form.
#[derive(Default)]
struct Names {
    positions: HashMap<String, usize>,
    list: Vec<Value>,
}

impl Names {
    fn position(&mut self, name: &str) -> usize {
        *self.positions.entry_ref(name).or_insert_with(|| {
            let short = (name.len() > SHORT_NAME_WIDTH).then(|| shorten(name, SHORT_NAME_WIDTH));
            self.list.push(short.map_or(printable(name).into(), |short| json!([printable(name), short])));
            self.list.len() - 1
        })
    }
}

#[derive(Serialize)]
struct Data<'a> {
    #[serde(flatten)]
    summary: Value,
    names: Vec<Value>,
    nodes: Vec<Frame>,
    rows: Vec<Frame>,
    copies: Vec<analysis::Group<'a>>,
    fences: Vec<analysis::Group<'a>>,
    spaces: Vec<&'a SpaceMemory>,
}

fn data<'a>(analysis: &Analysis<'a>) -> Data<'a> {
    let profile = analysis.profile;
    let spread = |stats: &Stats| {
        let spread = profile.spread(stats);
        analysis.has_ranks().then_some((spread.min_ns, spread.max_ns, spread.slowest, spread.present))
    };
    let mut names = Names::default();
    let mut frame = |node: &Node, device_ns| {
        let metrics = profile.metrics.iter().map(|it| analysis.per_rank(it, it.of(&node.metrics))).collect();
        let (name, work, host_ns) =
            (names.position(&analysis::plain_name(node)), node.work(), node.host.total_ns);
        Frame(
            node.parent,
            node.kind,
            name,
            node.calls(),
            host_ns,
            device_ns,
            work.max_ns,
            spread(work),
            metrics,
        )
    };
    let device_ns = |index| Some(analysis.tree.subtree(Some(index)).device_ns).filter(|&ns| ns > 0);
    let nodes = analysis.nodes().map(|(index, node)| frame(node, device_ns(index))).collect();
    let listed = analysis.rows.iter().filter(|row| !matches!(row.kind, FrameType::Fence | FrameType::Copy));
    let device_ns = |row: &Node| row.device.filter(|_| row.kind != FrameType::Region).map(|it| it.total_ns);
    let rows = listed.map(|row| frame(row, device_ns(row))).collect();
    let summary = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "title": analysis.title(),
        "run": profile.run,
        "processes": profile.processes(),
        "timing": profile.describe_timing(),
        "hasTimes": analysis.has_times(),
        "hasDeviceTimes": analysis.has_device_times(),
        "isFlat": analysis.report.is_flat,
        "warnings": analysis.warnings(),
        "host": analysis.host,
        "wallSpread": spread(&profile.wall),
        "device": profile.device,
        "processPeak": profile.process_peak,
        "sections": profile.sections,
        "metadata": profile.metadata,
        "advice": advise(analysis),
        "metrics": profile.metrics,
        "dualview": analysis.report.dualview,
        "dualviewVerdict": analysis.report.dualview.as_ref().map(|check| check.verdict()),
    });
    let spaces = profile.spaces.iter().filter(|space| space.peak.bytes > 0).collect();
    let (copies, fences) = (analysis.copies(), analysis.fences());
    Data { summary, names: names.list, nodes, rows, copies, fences, spaces }
}

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    // Without a `<`, no label can end the script element or open a comment in it.
    let data = serde_json::to_string(&data(analysis))?.replace('<', "\\u003c");
    write!(out, "{PAGE}<script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n")?;
    writeln!(out, "\"use strict\";\n{}</script>\n</html>", SCRIPTS.join("\n"))
}
