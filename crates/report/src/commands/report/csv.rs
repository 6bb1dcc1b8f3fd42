//! One line for the whole run, and one for each node of the call tree.

use crate::analysis::Analysis;
use crate::units::seconds;
use kokkoscope_callsite::SourceLocation;
use kokkoscope_common::text::printable;
use kokkoscope_profile::Stats;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, Write};

/// The fields of `Line`. A column for each metric follows them, and then those of the location.
const COLUMNS: &str = "id parent_id kind name calls seconds host_seconds device_seconds shortest_call_seconds \
    longest_call_seconds rank_min_seconds rank_mean_seconds rank_max_seconds slowest_rank imbalance_percent \
    bytes timing remarks";
/// Only a profile that has call stacks gets these columns.
const LOCATION_COLUMNS: [&str; 4] = ["short_name", "function", "file", "line"];

#[derive(Default, Serialize)]
struct Line<'a> {
    id: u64,
    parent_id: Option<u64>,
    kind: &'static str,
    name: Cow<'a, str>,
    calls: u64,
    seconds: f64,
    host_seconds: f64,
    device_seconds: Option<f64>,
    shortest_call_seconds: Option<f64>,
    longest_call_seconds: Option<f64>,
    rank_min_seconds: f64,
    rank_mean_seconds: f64,
    rank_max_seconds: f64,
    slowest_rank: u32,
    imbalance_percent: f64,
    bytes: Option<u64>,
    timing: String,
    remarks: Cow<'a, str>,
    metrics: Vec<u64>,
    location: Vec<String>,
}

/// A spreadsheet would take a cell that starts with one of these signs for a formula.
fn as_text(label: &str) -> Cow<'_, str> {
    let label = printable(label);
    if label.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{label}").into() } else { label }
}

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (profile, tree) = (analysis.profile, &analysis.tree);
    // The formats of the C++ tools do not have the time of a single call.
    let of_one_call = |ns| profile.source.is_recorder().then(|| seconds(ns));
    let line = |node, work: &Stats| {
        let spread = profile.spread(work);
        Line {
            seconds: seconds(work.total_ns),
            device_seconds: analysis.has_device_times().then(|| seconds(tree.subtree(node).device_ns)),
            shortest_call_seconds: of_one_call(work.min_ns),
            longest_call_seconds: of_one_call(work.max_ns),
            rank_min_seconds: seconds(spread.min_ns),
            rank_mean_seconds: analysis.mean(work.total_ns) / 1e9,
            rank_max_seconds: seconds(spread.max_ns),
            slowest_rank: spread.slowest,
            imbalance_percent: (1e4 * profile.imbalance(work)).round() / 100.0,
            ..Line::default()
        }
    };
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    let metric_columns = profile.metrics.iter().map(|metric| as_text(&metric.name).into_owned());
    let location_columns =
        &LOCATION_COLUMNS[..if profile.stacks.is_empty() { 0 } else { LOCATION_COLUMNS.len() }];
    let columns = COLUMNS.split(' ').map(String::from).chain(metric_columns);
    csv.write_record(columns.chain(location_columns.iter().map(|&it| it.into())))?;
    let location = |index| {
        let SourceLocation { function, file, line, .. } =
            analysis.location(index).map(|it| it.code.clone()).unwrap_or_default();
        let cells =
            [Some(analysis.short_name(tree.node(index))), function, file, line.map(|it| it.to_string())];
        cells.map(|cell| as_text(&cell.unwrap_or_default()).into_owned()).into()
    };
    let mut put = |line: Line<'_>| {
        csv.serialize(line).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    };
    put(Line {
        kind: "run",
        name: as_text(analysis.program()),
        calls: profile.processes(),
        host_seconds: seconds(profile.wall.total_ns),
        timing: profile.describe_timing(),
        remarks: as_text(&analysis.brief_remarks().join("; ")),
        metrics: profile.metrics.iter().map(|metric| metric.total).collect(),
        location: vec![String::new(); location_columns.len()],
        ..line(None, &profile.wall)
    })?;
    for (index, _) in tree.walk() {
        let node = tree.node(index);
        let timed = line(Some(index), node.work());
        put(Line {
            id: u64::from(index) + 1,
            parent_id: Some(node.parent.map_or(0, |parent| u64::from(parent) + 1)),
            kind: node.kind.name(),
            name: as_text(&node.name),
            calls: node.calls(),
            host_seconds: seconds(node.host.total_ns),
            device_seconds: timed.device_seconds.filter(|_| !tree.is_untimed(index)),
            bytes: node
                .transfer
                .as_ref()
                .map(|transfer| transfer.bytes)
                .filter(|_| !profile.source.is_stack()),
            metrics: profile.metrics.iter().map(|metric| metric.of(&node.metrics)).collect(),
            location: if location_columns.is_empty() { Vec::new() } else { location(index) },
            ..timed
        })?;
    }
    csv.flush()
}
