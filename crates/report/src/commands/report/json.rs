//! The merged profile file, which can be read again, with the analysis under one more key.

use crate::analysis::Analysis;
use crate::analysis::advice::{Advice, advise};
use crate::analysis::traffic::TrafficLine;
use crate::facts::gap_rows::{GapRow, sum_gaps};
use crate::load::RankTime;
use kokkoscope_callsite::SourceLocation;
use kokkoscope_common::FrameType;
use kokkoscope_findings::Joined;
use kokkoscope_profile::{Gap, MetricValues, Profile, StackId};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    profile: &'a Profile,
    analysis: AnalysisJson<'a>,
}

#[derive(Serialize)]
struct AnalysisJson<'a> {
    timing: String,
    advice: Vec<Advice<'a>>,
    r#loop: Option<Value>,
    other_loops: Vec<Value>,
    kernels: Vec<Row<'a>>,
    regions: Vec<Row<'a>>,
    copies: Vec<Row<'a>>,
    fences: Vec<Row<'a>>,
    mpi: Vec<Mpi<'a>>,
    gaps: Vec<Value>,
    allocations: Vec<Allocation<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    traffic: Vec<Value>,
    ranks: &'a [RankTime],
    placement: Vec<String>,
    warnings: Vec<String>,
    dualview: Option<&'a Joined>,
    sanitizer: Option<&'a Joined>,
}

/// Each field is null if it is not known.
#[derive(Serialize)]
struct LocationJson {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<Box<Self>>,
}

impl From<&SourceLocation> for LocationJson {
    fn from(SourceLocation { function, file, line, .. }: &SourceLocation) -> Self {
        Self { function: function.clone(), file: file.clone(), line: *line, via: None }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    short_name: String,
    kind: FrameType,
    calls: u64,
    total_ns: u64,
    host_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_ns: Option<u64>,
    #[serde(flatten)]
    transfer: Option<Value>,
    #[serde(skip_serializing_if = "MetricValues::is_empty")]
    metrics: &'a MetricValues,
    #[serde(flatten)]
    location: LocationJson,
    /// Only a row with several callers has this.
    #[serde(flatten)]
    callers: Option<Value>,
    #[serde(flatten)]
    waiting: Option<Value>,
}

/// One function of MPI.
#[derive(Default, Serialize)]
struct Mpi<'a> {
    name: &'a str,
    calls: u64,
    total_ns: u64,
    bytes: u64,
    #[serde(rename = "places")]
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Allocation<'a> {
    label: &'a str,
    space: &'a str,
    count: u64,
    bytes: u64,
    #[serde(flatten)]
    location: LocationJson,
}

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let of_kind = |kind| rows_of_kind(analysis, kind).collect();
    let by_neighbours = |gap: &Gap| {
        (
            analysis.gap_ends(gap),
            [gap.after, gap.before].map(|node| analysis.tree.node(node?).mpi_call_site()),
        )
    };
    let allocations = analysis.profile.allocations.iter().map(|site| {
        let location = location(analysis, site.stack);
        Allocation { label: &site.label, space: &site.space, count: site.count, bytes: site.bytes, location }
    });
    let json = AnalysisJson {
        timing: analysis.profile.describe_timing(),
        advice: advise(analysis),
        r#loop: steady_loop(analysis.loop_or_whole()),
        other_loops: analysis.loops().skip(1).filter_map(steady_loop).collect(),
        kernels: analysis.kernel_rows().map(|(at, _)| row(analysis, at)).collect(),
        regions: of_kind(FrameType::Region),
        copies: of_kind(FrameType::Copy),
        fences: of_kind(FrameType::Fence),
        mpi: mpi(analysis),
        gaps: sum_gaps(analysis.profile.gaps.iter(), by_neighbours)
            .iter()
            .map(|it| gap(analysis, it))
            .collect(),
        allocations: allocations.collect(),
        traffic: analysis.traffic_lines().iter().map(|it| traffic_line(analysis, it)).collect(),
        ranks: &analysis.report.ranks,
        placement: analysis.remarks_on_placement(),
        warnings: [analysis.warnings(), analysis.notices()].concat(),
        dualview: analysis.report.findings.dualview.as_ref(),
        sanitizer: analysis.report.findings.sanitizer.as_ref(),
    };
    out.write_all(&serde_json::to_vec(&File { profile: analysis.profile, analysis: json })?)?;
    writeln!(out)
}

fn location(analysis: &Analysis<'_>, stack: Option<StackId>) -> LocationJson {
    let Some(location) = analysis.locations.of(stack) else { return (&SourceLocation::default()).into() };
    LocationJson { via: location.via.as_ref().map(|via| Box::new(via.into())), ..(&location.code).into() }
}

fn traffic_line(analysis: &Analysis<'_>, line @ TrafficLine { site, counts, .. }: &TrafficLine<'_>) -> Value {
    json!({
        "kernel": site.kernel,
        "view": site.view,
        "at": location(analysis, site.stack),
        "cause": line.cause(),
        "wasted_bytes": counts.wasted_bytes(),
        "hidden_bytes": counts.hidden_bytes(),
        "counts": counts,
    })
}

fn rows_of_kind<'a>(analysis: &'a Analysis<'_>, kind: FrameType) -> impl Iterator<Item = Row<'a>> {
    (0..analysis.rows.len()).filter(move |&at| analysis.rows[at].kind == kind).map(|at| row(analysis, at))
}

fn callers(analysis: &Analysis<'_>, row: usize) -> Option<Value> {
    let callers = Some(analysis.callers(row)).filter(|callers| callers.lines.len() > 1)?;
    let lines = callers.lines.iter().map(|caller| {
        let mut value = json!(LocationJson::from(caller.code()));
        value["share"] = json!(callers.basis.map(|_| caller.share));
        value
    });
    Some(json!({ "callers": Vec::from_iter(lines), "shares_of": callers.basis }))
}

fn waiting(analysis: &Analysis<'_>, row: usize) -> Option<Value> {
    let (waiting, ranks) = (analysis.waiting().get(&row)?, analysis.profile.processes() as f64);
    let cause = analysis.matters(waiting.ns).then(|| analysis.cause_of_waiting(row)).flatten();
    Some(json!({
        "waiting_ns": (waiting.ns * ranks) as u64,
        "transfer_ns": (waiting.transfer_ns * ranks) as u64,
        "waits_for": waiting.ranks(),
        "cause": cause.map(|cause| analysis.subject_name(&cause.subject)),
    }))
}

fn row<'a>(analysis: &'a Analysis<'_>, at: usize) -> Row<'a> {
    let row = &analysis.rows[at];
    Row {
        name: &row.name,
        short_name: analysis.short_name(row),
        kind: row.kind,
        calls: row.calls(),
        total_ns: row.work_ns(),
        host_ns: row.host.total_ns,
        device_ns: row.device.map(|device| device.total_ns),
        transfer: row.transfer.as_deref().map(|transfer| {
            let mut value = json!(transfer);
            value["bytes"] = json!((!analysis.profile.source.is_stack()).then_some(transfer.bytes));
            value
        }),
        metrics: &row.metrics,
        location: location(analysis, row.stack),
        callers: callers(analysis, at),
        waiting: waiting(analysis, at),
    }
}

fn steady_loop(analysis: &Analysis<'_>) -> Option<Value> {
    let (steady, host) = (analysis.steady_loop()?, analysis.host);
    Some(json!({
        "from_ns": steady.from_ns,
        "to_ns": steady.to_ns,
        "steps": steady.steps,
        "marker": steady.marker,
        "levels": steady.levels,
        "step_ns": host.wall / steady.steps as f64,
        "host": host,
    }))
}

fn mpi<'a>(analysis: &'a Analysis<'_>) -> Vec<Mpi<'a>> {
    let mut by_name = BTreeMap::new();
    for row in rows_of_kind(analysis, FrameType::Mpi) {
        let sum = by_name.entry(row.name).or_insert_with(|| Mpi { name: row.name, ..Mpi::default() });
        sum.calls = sum.calls.saturating_add(row.calls);
        sum.total_ns = sum.total_ns.saturating_add(row.host_ns);
        sum.bytes = sum.bytes.saturating_add(row.metrics.get("mpi_bytes").copied().unwrap_or(0));
        sum.rows.push(row);
    }
    let mut all: Vec<_> = by_name.into_values().collect();
    all.sort_by_cached_key(|it| std::cmp::Reverse(it.total_ns));
    all
}

fn gap(analysis: &Analysis<'_>, row @ GapRow { gap, host, .. }: &GapRow<'_>) -> Value {
    let [after, before] = analysis.gap_ends(gap);
    json!({
        "name": format!("{after} → {before}"),
        "after": after,
        "before": before,
        "after_at": location(analysis, gap.after_stack),
        "before_at": location(analysis, gap.before_stack),
        "calls": host.calls,
        "total_ns": host.total_ns,
        "activities": BTreeMap::from_iter(analysis.activities(row)),
    })
}
