//! Matches the rows of all runs by their names.

use super::change::Change;
use super::side::Side;
use super::slots::{all_record, have_all_kernels, run_slots};
use super::totals::{LEAST_SHARE, totals};
use crate::analysis::Analysis;
use crate::facts::copies::directed_name;
use crate::facts::names::ShortNames;
use crate::facts::order::sort_descending;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_profile::Gap;
use kokkoscope_profile::Profile;
use std::collections::BTreeMap;

/// A smaller change of a time does not matter.
const LEAST_NS: f64 = 1e6;
const LEAST_BYTES: f64 = (1 << 20) as f64;
/// Resident memory varies with the libraries and threads of a machine.
const LEAST_RESIDENT_BYTES: f64 = 32.0 * LEAST_BYTES;

/// In all but the totals and the memory, the largest change is first.
pub struct Rows {
    pub totals: Vec<Change>,
    /// The kernels and the copies.
    pub kernels: Vec<Change>,
    pub regions: Vec<Change>,
    /// Gaps and MPI calls.
    pub between: Vec<Change>,
    pub memory: Vec<Change>,
}

impl Rows {
    pub fn new(sides: &[Side<'_>; 2]) -> Self {
        let (frames, gaps) = (frames(sides), gaps(sides));
        let kernels = frames.iter().filter(|(key, _)| kokkoscope_profile::counts_as_kernel(key.0));
        let mut rows = Self {
            totals: totals(sides, kernels.map(|(_, change)| change.sampling_error()).sum()),
            kernels: Vec::new(),
            regions: Vec::new(),
            between: gaps,
            memory: memory(sides),
        };
        for ((kind, _), change) in frames {
            match kind {
                FrameType::Region => rows.regions.push(change),
                FrameType::Mpi => rows.between.push(Change { is_only_shown: true, ..change }),
                _ => rows.kernels.push(change),
            }
        }
        for changes in [&mut rows.kernels, &mut rows.regions, &mut rows.between] {
            sort_descending(changes, |change| change.delta().abs());
        }
        let least_value = LEAST_SHARE * sides[0].typical.kokkos_ns().min(sides[1].typical.kokkos_ns());
        for it in rows.times_mut() {
            (it.least_value, it.least_delta) = (least_value, LEAST_NS);
        }
        rows
    }

    pub fn times(&self) -> impl Iterator<Item = &Change> {
        [&self.totals, &self.kernels, &self.regions, &self.between].into_iter().flatten()
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Change> {
        [&mut self.totals, &mut self.kernels, &mut self.regions, &mut self.between].into_iter().flatten()
    }
}

type Frames<'a> = BTreeMap<(FrameType, &'a str), Change>;

fn frames<'a>(sides: &[Side<'a>; 2]) -> Frames<'a> {
    let mut frames = Frames::new();
    let has_copies = all_record(sides, FrameType::Copy);
    let is_compared = |kind| match kind {
        FrameType::Fence => false,
        FrameType::Copy => has_copies,
        _ => all_record(sides, kind),
    };
    for (slot, run) in run_slots(sides) {
        for row in run.rows.iter().filter(|row| is_compared(row.kind)) {
            let new =
                || Change { short_name: directed_name(row), ..Change::named(row.kind.name(), &row.name) };
            let change = frames.entry((row.kind, &row.name)).or_insert_with(new);
            slot.add(change, run.mean(row.work_ns()), run.mean(row.calls()));
            if row.kind != FrameType::Region {
                change.uncertainty += run.mean(row.uncertainty_ns());
                change.is_untimed[slot.side] |= row.is_untimed();
                change.is_estimate[slot.side] |= run.profile.is_sampled() && row.device.is_some();
            }
        }
    }
    for (at, side) in sides.iter().enumerate().filter(|(_, side)| side.main().profile.source.is_stack()) {
        // A row that the stack's report lacks may have been below its threshold.
        let least = side.main().profile.nodes.iter().map(|it| it.host.total_ns).min().unwrap_or(0) as f64;
        let least = least.min(LEAST_SHARE * side.main().host.wall);
        frames.retain(|_, it| !it.samples[at].is_empty() || it.values()[1 - at].is_some_and(|ns| ns > least));
    }
    for (slot, run) in run_slots(sides).filter(|(_, run)| !run.profile.held_back_by.is_empty()) {
        // A filter passes all calls of a kernel or none, and a sampler only some of them.
        let is_whole =
            |it: &Change| !run.profile.held_back_by.thins_calls() && !it.samples[slot.side].is_empty();
        frames.retain(|&(kind, _), change| match kind {
            // On a GPU, the kernels that were held back run without a label.
            FrameType::Device => false,
            _ => !kind.is_kernel() || is_whole(change),
        });
    }
    let names =
        ShortNames::new(frames.iter().map(|(key, change)| (key.0, change.short_name.as_str().into())));
    for (key, change) in &mut frames {
        change.short_name = names.of(key.0, &change.short_name).into();
    }
    // A functor can run both as a `for` and as a `reduce`.
    let mut uses = HashMap::<String, u32>::new();
    let is_work = |change: &&mut Change| change.kind != FrameType::Region.name();
    for it in frames.values_mut().filter(is_work) {
        *uses.entry(it.short_name.clone()).or_default() += 1;
    }
    for change in frames.values_mut().filter(is_work).filter(|it| uses[&it.short_name] > 1) {
        change.short_name += &format!(" ({})", change.kind);
    }
    frames
}

fn gaps(sides: &[Side<'_>; 2]) -> Vec<Change> {
    let mut gaps = BTreeMap::new();
    let all_have_gaps =
        have_all_kernels(sides) && sides.iter().all(|side| side.main().profile.source.is_recorder());
    for (slot, run) in run_slots(sides).filter(|_| all_have_gaps) {
        for gap in &run.profile.gaps {
            let new = |name: &String| Change { is_only_shown: true, ..Change::named("gap", name) };
            let change = gaps.entry(run.gap_name(gap)).or_insert_with_key(new);
            slot.add(change, run.mean(gap.host.total_ns), run.mean(gap.host.calls));
        }
    }
    for change in gaps.values_mut().filter(|it| it.is_large()) {
        if let Some((run, gap)) = longest_gap(sides, change) {
            change.short_name = run.gap_title(gap);
        }
    }
    gaps.into_values().collect()
}

/// Finds the longest gap of a row, in the new program if that has the row.
pub(super) fn longest_gap<'a>(sides: &[Side<'a>; 2], change: &Change) -> Option<(&'a Analysis<'a>, &'a Gap)> {
    sides[usize::from(!change.samples[1].is_empty())].typical.runs.iter().find_map(|&run| {
        let gaps = run.profile.gaps.iter().filter(|gap| run.gap_name(gap) == change.name);
        Some((run, gaps.max_by_key(|gap| gap.host.total_ns)?))
    })
}

fn memory(sides: &[Side<'_>; 2]) -> Vec<Change> {
    let mut spaces = BTreeMap::new();
    let mut resident =
        Change { least_delta: LEAST_RESIDENT_BYTES, ..Change::named("process", "resident memory") };
    for (slot, run) in run_slots(sides) {
        for space in &run.profile.spaces {
            let new = || Change { least_delta: LEAST_BYTES, ..Change::named("space", &space.name) };
            slot.raise(spaces.entry(&space.name).or_insert_with(new), space.peak.bytes as f64);
        }
        if run.profile.process_peak.bytes > 0 {
            slot.raise(&mut resident, run.profile.process_peak.bytes as f64);
        }
    }
    // What a file of another format lacks is unknown, and not new.
    let is_unknown = |change: &Change, at: usize| {
        let Profile { source, spaces, .. } = sides[at].main().profile;
        change.samples[at].is_empty()
            && !source.is_recorder()
            && (change.kind == "process" || spaces.is_empty())
    };
    let all = spaces.into_values().chain([resident]).filter(Change::is_known);
    all.filter(|change| !is_unknown(change, 0) && !is_unknown(change, 1)).collect()
}
