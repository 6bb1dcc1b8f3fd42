//! The page of a run.

use crate::advice::{Advice, advise};
use crate::costs::Subject;
use crate::metric_groups::MetricTable;
use crate::page::write_page;
use crate::places::Place;
use crate::source::{Excerpt, Sources};
use crate::{Analysis, groups};
use hashbrown::HashMap;
use kokkoscope_callsite::Code;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{DeviceUse, Gap, History, Layout, Metric, Node, NodeIndex, StackId, Stats};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::rc::Rc;

pub use crate::page::is_page;
pub use crate::source::SourceFile;

const SCRIPTS: [&str; 11] = [
    include_str!("../../page/view.js"),
    include_str!("../../page/source.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/chart.js"),
    include_str!("../../page/plots.js"),
    include_str!("../../page/memory.js"),
    include_str!("../../page/overview.js"),
    include_str!("../../page/findings.js"),
    include_str!("../../page/sections.js"),
    include_str!("../../page/page.js"),
];

/// The least and the most time of a rank, the slowest rank, and how many have the frame.
type Spread = (u64, u64, u32, u32);
/// Each slice's start, end, calls and time.
type Slices = Vec<[u64; 4]>;

/// A node, as an array to keep the page small: `frame` in view.js names the fields.
#[derive(Serialize)]
struct Frame(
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

const MOST_CALLERS_WITH_SOURCE: usize = 3;

/// Its parent, kind, row, name, place and group.
type Identity = (Option<NodeIndex>, FrameType, usize, usize, Option<usize>, Option<usize>);

/// A phase of the run, or all of it.
#[derive(Serialize)]
struct View {
    id: String,
    /// Of a loop: its steps, and what they are.
    steps: Option<(u64, String)>,
    span: [u64; 2],
    wall: f64,
    processes: u64,
    device: Option<DeviceUse>,
    nodes: Vec<Frame>,
    gaps: Vec<Value>,
    totals: Vec<String>,
    parts: Vec<Value>,
    tables: Vec<Value>,
}

/// The others are drawn in tables of their own.
fn column_metrics<'a>(analysis: &Analysis<'a>) -> impl Iterator<Item = &'a Metric> + use<'a> {
    analysis.report.profile.metrics.iter().filter(|metric| metric.group.is_none())
}

/// Each name and each place once. The rest of the data refers to them by position.
#[derive(Default, Serialize)]
struct Lists {
    names: Vec<Value>,
    places: Vec<Value>,
    #[serde(skip)]
    name_positions: HashMap<(String, String), usize>,
    #[serde(skip)]
    place_positions: HashMap<(String, Vec<Code>), usize>,
    #[serde(skip)]
    sources: Sources,
}

impl Lists {
    fn name(&mut self, name: &str, short: &str) -> usize {
        *self.name_positions.entry((name.into(), short.into())).or_insert_with(|| {
            let (full, short) = (printable(name), printable(short));
            self.names.push(if short == full { json!(full) } else { json!([full, short]) });
            self.names.len() - 1
        })
    }

    /// Words that say where something is, and the source around each of its frames.
    fn place(&mut self, words: Option<String>, places: &[Option<Rc<Place>>]) -> Option<usize> {
        let places = places.iter().flatten();
        let mut frames: Vec<_> = places
            .flat_map(|it| [&it.code].into_iter().chain(&it.via).map(|code| (code, it.built)))
            .collect();
        frames.dedup();
        let (words, codes) = (words?, frames.iter().map(|(code, _)| (*code).clone()).collect());
        Some(*self.place_positions.entry((words.clone(), codes)).or_insert_with(|| {
            let sources = frames.iter().filter_map(|&(code, built)| {
                let source = self.sources.around(code, built)?;
                Some(json!({ "file": code.file.as_deref().map(printable), "line": code.line, "source": source }))
            });
            let sources: Vec<_> = sources.collect();
            self.places.push(json!({ "words": printable(&words), "sources": sources }));
            self.places.len() - 1
        }))
    }

    fn call(&mut self, analysis: &Analysis<'_>, stack: Option<StackId>) -> Option<usize> {
        self.place(analysis.stack_place(stack), &[analysis.places.of(stack)])
    }

    /// The lines that call a row, with their shares.
    fn row(&mut self, part: &Analysis<'_>, row: usize) -> Option<usize> {
        let callers = part.callers(row);
        let places = Vec::from_iter(
            callers.lines.iter().take(MOST_CALLERS_WITH_SOURCE).map(|it| Some(it.place.clone())),
        );
        self.place(part.subject_note(&Subject::Row(row)), &places)
    }

    /// Its name and its place.
    fn gap(&mut self, part: &Analysis<'_>, gap: &Gap) -> (usize, Option<usize>) {
        let name = self.name(&part.gap_name(gap), &part.gap_title(gap));
        (name, self.place(part.gap_note(&part.row_of_gap(gap)), &part.gap_places(gap)))
    }

    fn metric_tables(&mut self, part: &Analysis<'_>, layout: Layout) -> Vec<Value> {
        let table = |MetricTable { title, summary, columns, lines }| {
            let lines = lines.iter().take(MOST_METRIC_LINES).map(|line| {
                let (name, place) = match (&line.part, line.subject) {
                    (Some(it), _) => (
                        self.name(&it.name, &it.name),
                        self.place(Some(it.note.clone()), std::slice::from_ref(&it.place)),
                    ),
                    (None, Subject::Gap(gap)) => self.gap(part, gap),
                    (None, Subject::Row(at)) => {
                        let row = &part.rows[at];
                        (self.name(&row.plain_name(), &part.short_name(row)), self.row(part, at))
                    }
                };
                json!([name, place, line.cells])
            });
            json!({ "title": title, "summary": summary, "columns": columns, "lines": Vec::from_iter(lines) })
        };
        part.metric_tables(layout).map(table).collect()
    }

    /// A window is cut from the view that has the slices.
    fn view(&mut self, part: &Analysis<'_>, has_slices: bool) -> View {
        let profile = part.profile;
        let slices = |history: &History| -> Slices {
            history.0.iter().filter(|_| has_slices).map(|it| [it.from, it.to, it.calls, it.total]).collect()
        };
        let places = Vec::from_iter((0..part.rows.len()).map(|row| self.row(part, row)));
        let frame = |(index, node): (NodeIndex, &Node)| {
            let (name, place) =
                (self.name(&node.plain_name(), &part.short_name(node)), places[part.row_of[index as usize]]);
            let group = groups::title(node).map(|title| self.name(&title, &title));
            let identity = (node.parent, node.kind, part.row_of[index as usize], name, place, group);
            let metrics = column_metrics(part).map(|it| part.per_rank(it, it.of(&node.metrics))).collect();
            // The GPU's times are of single operations, and one launch can make several.
            let longest = Some(node.work().max_ns).filter(|_| node.work().calls <= node.calls());
            let (device_ns, spread) = (node.device.map_or(0, |it| it.total_ns), spread(part, node.work()));
            let (host, device) = (slices(&node.history), slices(&node.device_history));
            Frame(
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
            let (row, (name, place)) = (part.position_of_gap(gap), self.gap(part, part.row_of_gap(gap).gap));
            json!([row, name, place, gap.host.calls, gap.host.total_ns, slices(&gap.history)])
        };
        let (gaps, span) = (profile.gaps.iter().map(gap).collect(), profile.span());
        View {
            id: part.whole.clone(),
            steps: part
                .steady_loop()
                .filter(|_| part.whole == "loop" || part.is_other_loop())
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

fn spread(analysis: &Analysis<'_>, stats: &Stats) -> Option<Spread> {
    let spread = analysis.profile.spread(stats);
    analysis.has_ranks().then_some((spread.min_ns, spread.max_ns, spread.slowest, spread.present))
}

#[derive(Serialize)]
struct Data {
    #[serde(flatten)]
    summary: Value,
    #[serde(flatten)]
    lists: Lists,
    /// All that the report is of, and then its phases.
    views: Vec<View>,
    /// A page has either the name of the script with its lines of source, or the lines.
    #[serde(rename = "sourceFile")]
    source_file: Option<String>,
    excerpts: Option<Vec<Excerpt>>,
}

/// Adds the view of the rows that the advice names, and for each in turn its name, its position and whether it is a gap.
fn with_links(analysis: &Analysis<'_>, advice: &Advice<'_>) -> Value {
    let (subjects, phase) = &advice.subjects;
    let part = analysis.phases.iter().find(|it| it.whole == *phase).unwrap_or(analysis);
    let link = |subject: &Subject<'_>| match *subject {
        Subject::Row(at) => json!({ "name": part.subject_name(subject), "row": at }),
        Subject::Gap(gap) => {
            json!({ "name": part.subject_name(subject), "gapRow": part.position_of_gap(gap) })
        }
    };
    let mut value = json!(advice);
    value["waste"] = json!(advice.waste_in_words());
    (value["view"], value["links"]) = (json!(phase), json!(Vec::from_iter(subjects.iter().map(link))));
    value
}

fn data(analysis: &Analysis<'_>) -> Data {
    let (profile, mut lists) = (analysis.profile, Lists::default());
    let parts = [analysis].into_iter().chain(&analysis.phases).enumerate();
    let views = parts.map(|(at, part)| lists.view(part, at == 0)).collect();
    let spaces = profile.spaces.iter().filter(|space| space.peak.bytes > 0).map(|space| {
        let mut value = json!(space);
        for (at, alive) in space.alive.iter().enumerate() {
            value["alive"][at]["place"] =
                json!(lists.call(analysis, profile.site_of(alive).and_then(|it| it.stack)));
        }
        value
    });
    let steady = analysis.steady_loop().map(|it| {
        json!({ "steps": it.steps, "marker": printable(&analysis.marker(&it.marker)), "curve": it.curve, "span": [it.from_ns, it.to_ns] })
    });
    let sections = profile.sections.iter().map(|it| json!({ "name": it.name, "host": it.host }));
    let summary = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "title": analysis.title(),
        "run": profile.run,
        "processes": profile.processes(),
        "timing": profile.describe_timing(),
        "hasTimes": analysis.has_times(),
        "traffic": analysis.traffic_in_words(),
        "hasDeviceTimes": analysis.has_device_times(),
        "hasHistory": profile.has_history(),
        "isFlat": profile.source.is_flat(),
        "isImported": !profile.source.is_recorder(),
        "isOfStack": profile.source.is_stack(),
        "hasKernels": profile.records(FrameType::For),
        "isRegion": profile.region.is_some(),
        "loop": steady,
        "whyNoLoop": profile.why_no_loop(),
        "isHeldBack": !profile.held_back_by.is_empty(),
        "ranks": analysis.report.ranks,
        "wallSpread": spread(analysis, &profile.wall),
        "processPeak": profile.process_peak,
        "spaces": Vec::from_iter(spaces),
        "sections": Vec::from_iter(sections),
        "metadata": profile.metadata,
        "advice": Vec::from_iter(advise(analysis).iter().map(|advice| with_links(analysis, advice))),
        "placement": analysis.remarks_on_placement(),
        "useOfCores": analysis.use_of_cores(),
        "metrics": Vec::from_iter(column_metrics(analysis)),
        "isSampled": profile.is_sampled(),
        "checks": Vec::from_iter(analysis.report.checks.shown().map(|check| json!({
            "title": check.title(),
            "verdict": check.verdict(),
            "hasRanks": check.0.ranks.count() > 1,
            "list": check.0.list,
        }))),
        "warnings": analysis.warnings(),
        "notices": analysis.notices(),
    });
    Data { summary, lists, views, source_file: None, excerpts: None }
}

/// A page that holds no line of source, and the file that belongs beside it.
pub struct Page {
    data: Data,
    source_file: Option<SourceFile>,
}

impl Page {
    pub fn new(analysis: &Analysis<'_>) -> Self {
        let mut data = data(analysis);
        let source_file = data.lists.sources.file();
        data.source_file = source_file.as_ref().map(|file| file.name.clone());
        Self { data, source_file }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write_page(&self.data, &SCRIPTS, out)
    }

    pub fn source_file(&self) -> Option<&SourceFile> {
        self.source_file.as_ref()
    }
}

/// The page alone, without lines of source.
pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    Page::new(analysis).write(out)
}

pub fn write_with_source(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut data = data(analysis);
    data.excerpts = Some(std::mem::take(&mut data.lists.sources.excerpts));
    write_page(&data, &SCRIPTS, out)
}
