//! Matches the rows of all runs by their names.

use super::change::Change;
use super::side::Side;
use crate::Analysis;
use crate::groups::directed_name;
use crate::names::ShortNames;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_profile::Profile;
use std::collections::BTreeMap;

/// A time is too small to matter below this share of the run, and a change of it below `LEAST_NS`.
const LEAST_SHARE: f64 = 0.01;
const LEAST_NS: f64 = 1e6;
const LEAST_BYTES: f64 = (1 << 20) as f64;
/// Resident memory varies with the libraries and threads of a machine.
const LEAST_RESIDENT_BYTES: f64 = 32.0 * LEAST_BYTES;

pub const WHOLE_RUN: &str = "whole run";
pub const ALL_KERNELS: &str = "all kernels";
pub const LOOP: &str = "the loop";

/// In all but the totals and the memory, the largest change is first.
pub struct Rows {
    pub totals: Vec<Change>,
    /// With the copies.
    pub kernels: Vec<Change>,
    pub regions: Vec<Change>,
    /// Gaps and MPI calls.
    pub between: Vec<Change>,
    pub memory: Vec<Change>,
}

/// Which side a value is of, and which of how many runs.
#[derive(Clone, Copy)]
struct Slot(usize, usize, usize);

impl Slot {
    fn add(self, change: &mut Change, value: f64, calls: f64) {
        let Self(side, run, runs) = self;
        change.samples[side].resize(runs, 0.0);
        change.samples[side][run] += value;
        change.calls[side] += calls / runs as f64;
    }
}

fn slots<'a>(sides: [Side<'a>; 2]) -> impl Iterator<Item = (Slot, &'a Analysis<'a>)> {
    let of_side = |(at, side): (usize, Side<'a>)| {
        side.runs.iter().enumerate().map(move |(run, analysis)| (Slot(at, run, side.runs.len()), analysis))
    };
    sides.into_iter().enumerate().flat_map(of_side)
}

fn named(kind: &'static str, name: &str) -> Change {
    Change { kind, name: name.into(), short_name: name.into(), ..Change::default() }
}

/// A row that the file of one side cannot have is not new, and not gone.
fn all_record(sides: [Side<'_>; 2], kind: FrameType) -> bool {
    sides.iter().all(|side| side.typical.profile.records(kind))
}

fn is_known(change: &Change) -> bool {
    change.values() != [None; 2]
}

impl Rows {
    pub fn new(sides: [Side<'_>; 2]) -> Self {
        let (frames, gaps) = (frames(sides), gaps(sides));
        let mut rows = Self {
            totals: totals(sides, &frames),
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
            changes.sort_by_cached_key(|change| std::cmp::Reverse(change.step().abs().to_bits()));
        }
        let least_value = LEAST_SHARE * sides[0].typical.host.wall.min(sides[1].typical.host.wall);
        rows.times_mut().for_each(|it| (it.least_value, it.least_step) = (least_value, LEAST_NS));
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

fn frames<'a>(sides: [Side<'a>; 2]) -> Frames<'a> {
    let mut frames = Frames::new();
    let has_copies = all_record(sides, FrameType::Copy);
    let is_compared = |kind| match kind {
        FrameType::Fence => false,
        FrameType::Copy => has_copies,
        _ => all_record(sides, kind),
    };
    for (slot, run) in slots(sides) {
        for row in run.rows.iter().filter(|row| is_compared(row.kind)) {
            let new = || Change { short_name: directed_name(row), ..named(row.kind.name(), &row.name) };
            let change = frames.entry((row.kind, &row.name)).or_insert_with(new);
            slot.add(change, run.mean(row.work_ns()), run.mean(row.calls()));
            if row.kind != FrameType::Region {
                change.uncertainty += run.mean(row.uncertainty_ns());
                change.is_untimed[slot.0] |= row.is_untimed();
            }
        }
    }
    for (at, side) in sides.iter().enumerate().filter(|(_, side)| side.typical.profile.source.is_stack()) {
        // A row that the stack's report lacks may have been below its threshold.
        let least = side.typical.profile.nodes.iter().map(|it| it.host.total_ns).min().unwrap_or(0) as f64;
        let least = least.min(LEAST_SHARE * side.typical.host.wall);
        frames.retain(|_, it| !it.samples[at].is_empty() || it.values()[1 - at].is_some_and(|ns| ns > least));
    }
    let names =
        ShortNames::new(frames.iter().map(|(key, change)| (key.0, change.short_name.as_str().into())));
    frames
        .iter_mut()
        .for_each(|(key, change)| change.short_name = names.of(key.0, &change.short_name).into());
    // A functor can run both as a `for` and as a `reduce`.
    let mut uses = HashMap::<String, u32>::new();
    let is_work = |change: &&mut Change| change.kind != FrameType::Region.name();
    frames.values_mut().filter(is_work).for_each(|it| *uses.entry(it.short_name.clone()).or_default() += 1);
    for change in frames.values_mut().filter(is_work).filter(|it| uses[&it.short_name] > 1) {
        change.short_name += &format!(" ({})", change.kind);
    }
    frames
}

fn gaps(sides: [Side<'_>; 2]) -> Vec<Change> {
    let mut gaps = BTreeMap::new();
    let all_have_gaps = sides.iter().all(|side| side.typical.profile.source.is_recorder());
    for (slot, run) in slots(sides).filter(|_| all_have_gaps) {
        for gap in &run.profile.gaps {
            let new = |name: &String| Change { is_only_shown: true, ..named("gap", name) };
            let change = gaps.entry(run.gap_name(gap)).or_insert_with_key(new);
            slot.add(change, run.mean(gap.host.total_ns), run.mean(gap.host.calls));
        }
    }
    gaps.into_values().collect()
}

fn totals(sides: [Side<'_>; 2], frames: &Frames<'_>) -> Vec<Change> {
    let [mut whole, mut steady, mut kernels, mut launches, mut idle] =
        [WHOLE_RUN, LOOP, ALL_KERNELS, "kernel launches on the host", "GPU idle"]
            .map(|name| named("total", name));
    let all_have_loops = slots(sides).all(|(_, run)| run.steady_loop().is_some());
    for (slot, run) in slots(sides) {
        slot.add(&mut whole, run.host.wall, 0.0);
        if let Some(found) = run.steady_loop().filter(|_| all_have_loops) {
            slot.add(&mut steady, run.focus().host.wall, found.steps as f64);
        }
        if !all_record(sides, FrameType::For) {
            continue;
        }
        slot.add(&mut kernels, 0.0, 0.0);
        for row in run.kernels() {
            slot.add(&mut kernels, run.mean(row.work_ns()), run.mean(row.calls()));
            if row.kind.is_kernel() && row.device.is_some() {
                slot.add(&mut launches, run.mean(row.host.total_ns), run.mean(row.calls()));
            }
        }
        run.profile.device.inspect(|device| slot.add(&mut idle, run.mean(device.idle_ns), 0.0));
    }
    let of_kernels = frames.iter().filter(|(key, _)| kokkoscope_profile::counts_as_kernel(key.0));
    kernels.uncertainty = of_kernels.map(|(_, change)| change.doubt()).sum();
    // Both grow when kernels get faster or the launch queue fills.
    (launches.is_only_shown, idle.is_only_shown) = (true, true);
    // A log of memory events ends with its last one.
    whole.is_only_shown = !all_record(sides, FrameType::For);
    // Where the loop ends is a judgement, which one run on each side cannot check.
    steady.is_only_shown = sides.iter().all(|side| side.runs.len() == 1);
    [whole, steady, kernels, launches, idle].into_iter().filter(is_known).collect()
}

fn memory(sides: [Side<'_>; 2]) -> Vec<Change> {
    let mut spaces = BTreeMap::new();
    let mut resident = Change { least_step: LEAST_RESIDENT_BYTES, ..named("process", "resident memory") };
    for (slot, run) in slots(sides) {
        for space in &run.profile.spaces {
            let new = || Change { least_step: LEAST_BYTES, ..named("space", &space.name) };
            slot.add(spaces.entry(&space.name).or_insert_with(new), space.peak.bytes as f64, 0.0);
        }
        if run.profile.process_peak.bytes > 0 {
            slot.add(&mut resident, run.profile.process_peak.bytes as f64, 0.0);
        }
    }
    // What a file of another format lacks is unknown, and not new.
    let is_unknown = |change: &Change, at: usize| {
        let Profile { source, spaces, .. } = sides[at].typical.profile;
        change.samples[at].is_empty()
            && !source.is_recorder()
            && (change.kind == "process" || spaces.is_empty())
    };
    let all = spaces.into_values().chain([resident]).filter(is_known);
    all.filter(|change| !is_unknown(change, 0) && !is_unknown(change, 1)).collect()
}
