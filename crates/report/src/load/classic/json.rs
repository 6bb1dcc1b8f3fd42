//! The JSON of the timer in both shapes, of `kp_json_writer`, and of the stack.

use super::stack::{Row, StackTree};
use super::{Imported, text};
use hashbrown::HashMap;
use kokkoscope_common::{FrameType, Label};
use kokkoscope_profile::formats::sheet::{Line, Sheet};
use kokkoscope_profile::formats::{ReadError, Version};
use kokkoscope_profile::{HeldBack, Partial, Profile, Source};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The keys that our own connectors add.
#[derive(Deserialize)]
struct Additions {
    #[serde(rename = "kokkoscope-version", default)]
    _version: Version,
    ranks: Option<u64>,
    partial: Option<Partial>,
    #[serde(rename = "held-back-by", default)]
    held_back_by: HeldBack,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct TimerFile {
    kokkos_kernel_data: Option<Box<TimerFile>>,
    total_app_time: Option<f64>,
    #[serde(alias = "region-perf-info", default)]
    region_data: Vec<TimerRow>,
    #[serde(alias = "kernel-perf-info")]
    kernel_data: Option<Vec<TimerRow>>,
    #[serde(flatten)]
    ours: Additions,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct TimerRow {
    #[serde(alias = "region-name")]
    kernel_name: String,
    call_count: u64,
    /// The time is null for a kernel that sampled timing has not seen.
    total_time: Option<f64>,
    kernel_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StackFile {
    space_time_stack_data: Vec<StackRow>,
    #[serde(flatten)]
    ours: Additions,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StackRow {
    average_time: f64,
    percent: f64,
    imbalance: Option<f64>,
    number_of_calls: u64,
    name: String,
    parent_id: String,
    id: String,
    kernel_type: FrameType,
}

/// Makes a line valid JSON. The C++ tools write one key in a line, do not escape labels, and print `nan` for 0
/// / 0.
fn repaired(line: &str) -> Option<String> {
    let (key, value) = line.split_once(':')?;
    let (value, comma) = value.trim().strip_suffix(',').map_or((value.trim(), ""), |value| (value, ","));
    let value = match value.trim_start_matches('-') {
        "nan" | "inf" => Value::Null,
        _ if key.trim_end().ends_with("name\"") && serde_json::from_str::<String>(value).is_err() => {
            value.strip_prefix('"')?.strip_suffix('"')?.replace("\\\"", "\"").into()
        }
        _ => return None,
    };
    Some(format!("{key}:{value}{comma}"))
}

fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, ReadError> {
    let text = text(bytes);
    let repair = |_| {
        let lines = text.lines().map(|line| repaired(line).unwrap_or_else(|| line.into()));
        serde_json::from_str(&Vec::from_iter(lines).join("\n"))
    };
    serde_json::from_str(&text).or_else(repair).map_err(|error| match error.is_eof() {
        true => format!("is cut off: {what} ends early, in line {}", error.line()),
        false => format!("is damaged as {what}: {error}"),
    })
}

pub fn read_timer_json(bytes: &[u8]) -> Result<Profile, ReadError> {
    let mut file: TimerFile = parse(bytes, "the timer's JSON")?;
    let (partial, held_back_by) = (file.ours.partial.take(), file.ours.held_back_by.clone());
    // The totals of the older shape are wrong, and so are the types of its regions. Neither is used.
    let file =
        file.kokkos_kernel_data.take().filter(|_| file.kernel_data.is_none()).map_or(file, |older| *older);
    let lacks = |key| format!("is damaged as the timer's JSON: it has no `{key}`");
    let kernels = file.kernel_data.ok_or_else(|| lacks("kernel-data"))?;
    let kind_of = |row: &TimerRow| {
        use FrameType::*;
        let name = row.kernel_type.replace('-', "_");
        let kind =
            [For, Reduce, Scan, Single, Device, Region].into_iter().find(|it| it.constant_name() == name);
        kind.ok_or_else(|| format!("is damaged as the timer's JSON: there is no kernel type {name}"))
    };
    let regions = file.region_data.iter().map(|row| Ok((FrameType::Region, row)));
    let rows = regions.chain(kernels.iter().map(|row| Ok((kind_of(row)?, row))));
    let lines = rows.collect::<Result<Vec<_>, ReadError>>()?.into_iter().filter_map(|(kind, row)| {
        Some(Line::new(kind, Label::new(row.kernel_name.as_bytes()).name(), row.call_count, row.total_time?))
    });
    let sheet = Sheet::of_lines(file.total_app_time.ok_or_else(|| lacks("total-app-time"))?, lines.collect());
    let mut profile = Profile { partial, ..sheet.into_profile(Source::Timer) };
    profile.mark_held_back(held_back_by);
    Ok(profile)
}

pub fn read_stack_json(bytes: &[u8]) -> Result<Imported, ReadError> {
    let StackFile { space_time_stack_data: rows, ours } = parse(bytes, "the stack's JSON")?;
    let (mut tree, mut nodes) = (StackTree::default(), HashMap::new());
    tree.ranks = ours.ranks.unwrap_or(1);
    let (mut outermost_seconds, mut outermost_percent) = (0.0, 0.0);
    for StackRow {
        average_time: seconds,
        percent,
        imbalance,
        number_of_calls: calls,
        name,
        parent_id,
        id,
        kernel_type: kind,
    } in rows
    {
        let parent = nodes.get(&parent_id).copied();
        if parent.is_none() {
            (outermost_seconds, outermost_percent) =
                (outermost_seconds + seconds, outermost_percent + percent);
        }
        let imbalance = imbalance.unwrap_or(0.0);
        nodes.insert(id, tree.add(parent, Row { kind, name, calls, seconds, percent, imbalance })?);
    }
    if outermost_percent <= 0.0 {
        return Err("has no row with a share of the run, so the run's time is unknown".into());
    }
    let mut imported = tree.finish(Source::StackJson, 100.0 * outermost_seconds / outermost_percent);
    imported.profile.partial = ours.partial;
    imported.profile.mark_held_back(ours.held_back_by);
    Ok(imported)
}
