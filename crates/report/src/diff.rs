//! What changed between two runs.

use crate::formats::remarks;
use crate::names::ShortNames;
use crate::terminal::{Screen, Table, Tone};
use crate::units::{count, counted, size, time};
use crate::{Analysis, Error, Result};
use kokkoscope_common::FrameType;
use kokkoscope_profile::counts_as_kernel;
use std::collections::BTreeMap;

/// A time is too small to matter below this share of the run, and a change of it below `LEAST_NS`.
const LEAST_SHARE: f64 = 0.01;
const LEAST_NS: f64 = 1e6;
const LEAST_BYTES: f64 = (1 << 20) as f64;
/// Resident memory varies with the libraries and threads of a machine.
const LEAST_RESIDENT_BYTES: f64 = 32.0 * LEAST_BYTES;

type Unit = fn(f64) -> String;

/// One quantity, old and new. A side that lacks it has `None`.
#[derive(Default)]
struct Change {
    name: String,
    values: [Option<f64>; 2],
    calls: [f64; 2],
    /// A change matters if the larger side reaches `least_value` and the step `least_step`.
    least_value: f64,
    least_step: f64,
    /// How far sampled times may be off, on both sides together.
    uncertainty: f64,
    /// Such a side has only the time of the launches.
    is_untimed: [bool; 2],
}

impl Change {
    fn step(&self) -> f64 {
        self.values[1].unwrap_or(0.0) - self.values[0].unwrap_or(0.0)
    }

    fn matters(&self) -> bool {
        self.values.iter().flatten().any(|&value| value >= self.least_value)
            && self.step().abs() >= self.least_step + self.doubt()
    }

    /// How much of the step may come from sampling.
    fn doubt(&self) -> f64 {
        if self.is_untimed.contains(&true) { self.step().abs() } else { self.uncertainty }
    }

    fn percent(&self) -> Option<f64> {
        Some(100.0 * self.step() / self.values[0]?.max(1.0)).filter(|_| self.values[1].is_some())
    }

    /// What is new has nothing to be measured against: the totals answer for it.
    fn regresses(&self, limit: f64) -> bool {
        self.matters() && self.percent().is_some_and(|percent| percent > limit)
    }
}

pub struct Diff<'a> {
    sides: [&'a Analysis<'a>; 2],
    totals: Vec<Change>,
    kernels: Vec<Change>,
    regions: Vec<Change>,
    memory: Vec<Change>,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a Analysis<'a>, new: &'a Analysis<'a>) -> Self {
        let sides = [old, new];
        let least_value = LEAST_SHARE * old.host.wall.min(new.host.wall);
        let timed =
            |name: &str| Change { name: name.into(), least_value, least_step: LEAST_NS, ..Change::default() };
        let mut frames: BTreeMap<_, Change> = BTreeMap::new();
        let mut spaces: BTreeMap<&str, Change> = BTreeMap::new();
        let (mut run, mut all_kernels, mut launches) =
            (timed("whole run"), timed("all kernels"), timed("kernel launches on the host"));
        let mut idle = timed("GPU idle");
        let mut resident =
            Change { name: "resident memory".into(), least_step: LEAST_RESIDENT_BYTES, ..Change::default() };
        let names = ShortNames::new(
            sides.iter().flat_map(|side| &side.rows).map(|row| (row.kind, row.name.as_str().into())),
        );
        for (side, analysis) in sides.into_iter().enumerate() {
            let add = |change: &mut Change, ns: u64, calls: u64| {
                *change.values[side].get_or_insert(0.0) += analysis.mean(ns);
                change.calls[side] += analysis.mean(calls);
            };
            add(&mut run, analysis.profile.wall.total_ns, 0);
            add(&mut all_kernels, 0, 0);
            analysis.kernels().for_each(|row| add(&mut all_kernels, row.work_ns(), row.calls()));
            for row in
                analysis.rows.iter().filter(|row| !matches!(row.kind, FrameType::Fence | FrameType::Mpi))
            {
                let change = frames
                    .entry((row.kind, &row.name))
                    .or_insert_with(|| timed(names.of(row.kind, &row.name)));
                add(change, row.work_ns(), row.calls());
                if row.kind != FrameType::Region {
                    change.uncertainty += analysis.mean(row.uncertainty_ns());
                    change.is_untimed[side] |= row.is_untimed();
                }
                if row.kind.is_kernel() && row.device.is_some() {
                    add(&mut launches, row.host.total_ns, row.calls());
                }
            }
            analysis.profile.device.inspect(|device| add(&mut idle, device.idle_ns, 0));
            for space in &analysis.profile.spaces {
                let new =
                    || Change { name: space.name.clone(), least_step: LEAST_BYTES, ..Change::default() };
                spaces.entry(&space.name).or_insert_with(new).values[side] = Some(space.peak.bytes as f64);
            }
            resident.values[side] =
                Some(analysis.profile.process_peak.bytes as f64).filter(|&bytes| bytes > 0.0);
        }
        all_kernels.uncertainty =
            frames.iter().filter(|(key, _)| counts_as_kernel(key.0)).map(|(_, it)| it.doubt()).sum();
        // Both grow when kernels get faster or the launch queue fills, so they are only shown.
        (launches.least_step, idle.least_step) = (f64::INFINITY, f64::INFINITY);
        let mut frames: Vec<_> = frames.into_iter().collect();
        frames.sort_by(|a, b| b.1.step().abs().total_cmp(&a.1.step().abs()));
        let (regions, kernels): (Vec<_>, _) =
            frames.into_iter().partition(|((kind, _), _)| *kind == FrameType::Region);
        let changes = |frames: Vec<(_, Change)>| frames.into_iter().map(|(_, change)| change).collect();
        let is_known = |change: &Change| change.values != [None; 2];
        Self {
            sides,
            totals: [run, all_kernels, launches, idle].into_iter().filter(is_known).collect(),
            kernels: changes(kernels),
            regions: changes(regions),
            memory: spaces.into_values().chain([resident]).filter(is_known).collect(),
        }
    }

    /// How many rows grew by more than `limit` percent. A run that ended early proves nothing.
    pub fn regressions(&self, limit: f64) -> Result<usize> {
        for (which, analysis) in ["old", "new"].into_iter().zip(self.sides) {
            let no_times = (!analysis.has_times()).then(|| "It has no times: add --tool stack".into());
            if let Some(why) = analysis.partial().or(no_times) {
                return Err(Error::new(format_args!("--fail-above cannot judge the {which} run. {why}")));
            }
        }
        let all = [&self.totals, &self.kernels, &self.regions, &self.memory].into_iter().flatten();
        Ok(all.filter(|change| change.regresses(limit)).count())
    }

    /// Each table has the `top` largest changes, and every regression.
    pub fn write(&self, top: usize, limit: Option<f64>, screen: &mut Screen) {
        for (which, analysis) in ["Old", "New"].into_iter().zip(self.sides) {
            let timing = analysis.profile.describe_timing();
            let title = format!("{which}: {} (timing method: {timing})", analysis.title());
            screen.paragraph(Tone::Strong, 0, &title);
            remarks(analysis).iter().for_each(|remark| screen.paragraph(Tone::Warning, 2, remark));
        }
        if self.sides[0].profile.timing != self.sides[1].profile.timing {
            screen.warning("The runs were timed by different methods, which alone changes kernel times.");
        }
        if self.sides.iter().any(|side| side.has_ranks()) {
            screen.paragraph(Tone::Faint, 0, "Times and counts are means per rank.");
        }
        let with = |present: [bool; 2]| {
            self.kernels.iter().filter(|it| it.values.map(|value| value.is_some()) == present).collect()
        };
        let tables: [(_, Vec<&Change>, Unit); 6] = [
            ("Totals", self.totals.iter().collect(), time),
            ("Kernels and copies", with([true, true]), time),
            ("New", with([false, true]), time),
            ("Vanished", with([true, false]), time),
            ("Regions", self.regions.iter().collect(), time),
            ("Peak memory", self.memory.iter().collect(), size),
        ];
        for (title, changes, unit) in tables.into_iter().filter(|table| !table.1.is_empty()) {
            screen.heading(title);
            write_table(&changes, unit, top, limit, screen);
        }
        if let Some(limit) = limit
            && let Ok(regressions) = self.regressions(limit)
        {
            screen.blank();
            let tone = if regressions > 0 { Tone::Bad } else { Tone::Good };
            let regressions = counted(regressions as f64, "regression");
            screen.paragraph(tone, 0, &format!("{regressions} above {limit}%."));
        }
    }
}

fn write_table(changes: &[&Change], unit: Unit, top: usize, limit: Option<f64>, screen: &mut Screen) {
    let mut table = Table::new([("old", 1), ("new", 1), ("change", 2), ("", 0), ("calls", 3)], "");
    let regresses = |change: &Change| limit.is_some_and(|limit| change.regresses(limit));
    let mut hidden = 0;
    for (position, change) in changes.iter().enumerate() {
        if position >= top && !regresses(change) {
            hidden += 1;
            continue;
        }
        let [old, new] = [0, 1].map(|side| match change.is_untimed[side] {
            true => "not timed".into(),
            false => change.values[side].map_or("-".into(), unit),
        });
        let step = format!("{}{}", if change.step() > 0.0 { "+" } else { "" }, unit(change.step()));
        let percent = match change.percent() {
            Some(percent) => format!("{}{percent:+.1}%", if regresses(change) { "! " } else { "" }),
            None => if change.values[0].is_none() { "new" } else { "gone" }.into(),
        };
        let calls = match change.calls {
            [0.0, 0.0] => String::new(),
            [old, new] if old == new || change.percent().is_none() => count(old.max(new)),
            [old, new] => format!("{} → {}", count(old), count(new)),
        };
        let [step, percent] =
            if change.is_untimed.contains(&true) { <_>::default() } else { [step, percent] };
        table.add([old, new, step, percent, calls], &change.name).tone = match change.step() {
            _ if regresses(change) => Tone::Bad,
            _ if !change.matters() => Tone::Plain,
            ..0.0 => Tone::Good,
            _ => Tone::Warning,
        };
    }
    table.draw(screen);
    screen.more(hidden, 0);
}
