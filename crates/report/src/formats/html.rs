//! One page that works offline. The data is JSON in the page, and the scripts of `page/` draw it.

use crate::terminal::shorten;
use crate::{Analysis, analysis};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{SpaceMemory, Stats};
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;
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
struct Frame(Option<u32>, FrameType, usize, u64, u64, Option<u64>, u64, Option<(u64, u64, u32, u32)>);

/// Each name once. A long one comes with its short form.
#[derive(Default)]
struct Names<'a> {
    positions: HashMap<&'a str, usize>,
    list: Vec<Name<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Name<'a> {
    Short(Cow<'a, str>),
    Long(Cow<'a, str>, String),
}

impl<'a> Names<'a> {
    fn position(&mut self, name: &'a str) -> usize {
        *self.positions.entry(name).or_insert_with(|| {
            self.list.push(match name.len() > SHORT_NAME_WIDTH {
                true => Name::Long(printable(name), shorten(name, SHORT_NAME_WIDTH)),
                false => Name::Short(printable(name)),
            });
            self.list.len() - 1
        })
    }
}

#[derive(Serialize)]
struct Data<'a> {
    #[serde(flatten)]
    summary: Value,
    names: Vec<Name<'a>>,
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
    let mut frame = |parent, kind, name, calls, host: &Stats, device_ns, work: &Stats| {
        Frame(parent, kind, names.position(name), calls, host.total_ns, device_ns, work.max_ns, spread(work))
    };
    let nodes = analysis.nodes().map(|(index, node)| {
        let device_ns = Some(analysis.tree.subtree(Some(index)).device_ns).filter(|&ns| ns > 0);
        frame(
            node.parent,
            node.kind,
            analysis::plain_name(node),
            analysis::calls(node),
            &node.host,
            device_ns,
            analysis::work(node),
        )
    });
    let nodes = nodes.collect();
    let rows =
        analysis.rows.iter().filter(|row| !matches!(row.kind, FrameType::Fence | FrameType::Copy)).map(
            |row| {
                let device_ns =
                    row.device.filter(|_| row.kind != FrameType::Region).map(|device| device.total_ns);
                frame(None, row.kind, row.name, row.calls(), &row.host, device_ns, &row.work())
            },
        );
    let rows = rows.collect();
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
        "advice": analysis.advice,
        "dualview": analysis.report.dualview,
        "dualviewVerdict": analysis.report.dualview.as_ref().map(|check| check.verdict()),
    });
    let spaces = profile.spaces.iter().filter(|space| space.peak.bytes > 0).collect();
    Data {
        summary,
        names: names.list,
        nodes,
        rows,
        copies: analysis.copies(),
        fences: analysis.fences(),
        spaces,
    }
}

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    // Without a `<`, no label can end the script element or open a comment in it.
    let data = serde_json::to_string(&data(analysis))?.replace('<', "\\u003c");
    write!(out, "{PAGE}<script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n")?;
    writeln!(out, "\"use strict\";\n{}</script>\n</html>", SCRIPTS.join("\n"))
}
