//! The data of one view of the page: the nodes, gaps and metrics of the whole run or of one phase.

use super::lists::Lists;
use crate::analysis::costs::Subject;
use crate::analysis::metric_tables::MetricTable;
use crate::analysis::{Analysis, groups};
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{DeviceUse, Gap, History, Layout, Metric, Node, NodeIndex, Stats};
use serde::Serialize;
use serde_json::{Value, json};

/// The least and the most time of a rank, the slowest rank, and how many have the frame.
type Spread = (u64, u64, u32, u32);
/// Each slice's start, end, calls and time.
type Slices = Vec<[u64; 4]>;

/// A node, as an array to keep the page small: `frame` in view.js names the fields.
#[derive(Serialize)]
struct NodeData(
    Identity,
    u64,
    u64,
    u64,
    Option<u64>,
    u64,
    Option<Spread>,
    Vec<f64>,
    Slices,
    Slices,
    Option<f64>,
);

/// A table of grouped metrics has at most this many lines.
const MOST_METRIC_LINES: usize = 1000;

/// A node's parent, kind, row, name, location and group.
type Identity = (Option<NodeIndex>, FrameType, usize, usize, Option<usize>, Option<usize>);

/// A phase of the run, or all of it.
#[derive(Serialize)]
pub struct View {
    id: String,
    /// A loop has its number of steps here, and the sentence on what a step is.
    steps: Option<(u64, String)>,
    span: [u64; 2],
    wall: f64,
    processes: u64,
    device: Option<DeviceUse>,
    nodes: Vec<NodeData>,
    gaps: Vec<Value>,
    totals: Vec<String>,
    parts: Vec<Value>,
    tables: Vec<Value>,
}

/// Gives the metrics that are columns of the page's tables. Grouped metrics have tables of their own.
pub fn column_metrics<'a>(analysis: &Analysis<'a>) -> impl Iterator<Item = &'a Metric> + use<'a> {
    analysis.report.profile.metrics.iter().filter(|metric| metric.group.is_none())
}

impl Lists {
    fn metric_tables(&mut self, part: &Analysis<'_>, layout: Layout) -> Vec<Value> {
        let table = |MetricTable { title, summary, columns, lines }| {
            let lines = lines.iter().take(MOST_METRIC_LINES).map(|line| {
                let (name, location) = match (&line.detail, line.subject) {
                    (Some(it), _) => (
                        self.name(&it.name, &it.name),
                        self.location(Some(it.note.clone()), std::slice::from_ref(&it.location)),
                    ),
                    (None, Subject::Gap(gap)) => self.gap(part, gap),
                    (None, Subject::Row(at)) => {
                        let row = &part.rows[at];
                        (self.name(&row.plain_name(), &part.short_name(row)), self.row(part, at))
                    }
                };
                json!([name, location, line.cells])
            });
            json!({ "title": title, "summary": summary, "columns": columns, "lines": Vec::from_iter(lines) })
        };
        part.metric_tables(layout).map(table).collect()
    }

    /// Only the first view has slices, from which the page cuts its windows.
    pub fn view(&mut self, part: &Analysis<'_>, has_slices: bool) -> View {
        let profile = part.profile;
        let slices = |history: &History| -> Slices {
            history.0.iter().filter(|_| has_slices).map(|it| [it.from, it.to, it.calls, it.total]).collect()
        };
        let locations = Vec::from_iter((0..part.rows.len()).map(|row| self.row(part, row)));
        let frame = |(index, node): (NodeIndex, &Node)| {
            let (name, location) = (
                self.name(&node.plain_name(), &part.short_name(node)),
                locations[part.row_of[index as usize]],
            );
            let group = groups::title(node).map(|title| self.name(&title, &title));
            let identity = (node.parent, node.kind, part.row_of[index as usize], name, location, group);
            let metrics = column_metrics(part).map(|it| part.per_rank(it, it.of(&node.metrics))).collect();
            // The GPU's times are of single operations, and one launch can make several.
            let longest = Some(node.work().max_ns).filter(|_| node.work().calls <= node.calls());
            let (device_ns, spread) = (node.device.map_or(0, |it| it.total_ns), spread(part, node.work()));
            let (host, device) = (slices(&node.history), slices(&node.device_history));
            NodeData(
                identity,
                node.calls(),
                node.host.total_ns,
                device_ns,
                longest,
                node.bytes(),
                spread,
                metrics,
                host,
                device,
                (!part.tree.is_untimed(index)).then(|| part.mean(node.uncertainty_ns())),
            )
        };
        let nodes = part.nodes().map(frame).collect();
        let gap = |gap: &Gap| {
            let (row, (name, location)) =
                (part.position_of_gap(gap), self.gap(part, part.row_of_gap(gap).gap));
            json!([row, name, location, gap.host.calls, gap.host.total_ns, slices(&gap.history)])
        };
        let (gaps, span) = (profile.gaps.iter().map(gap).collect(), profile.span());
        View {
            id: part.phase_name.clone(),
            steps: part
                .steady_loop()
                .filter(|_| part.phase_name == "loop" || part.is_other_loop())
                .map(|it| (it.steps, printable(&part.what_was_counted(it)).into())),
            span: [span.start, span.end],
            wall: part.host.wall,
            processes: profile.processes(),
            device: profile.device,
            nodes,
            gaps,
            totals: part.metric_totals(),
            parts: self.metric_tables(part, Layout::Parts),
            tables: self.metric_tables(part, Layout::Columns),
        }
    }
}

pub fn spread(analysis: &Analysis<'_>, stats: &Stats) -> Option<Spread> {
    let spread = analysis.profile.spread(stats);
    analysis.has_ranks().then_some((spread.min_ns, spread.max_ns, spread.slowest, spread.present))
}
