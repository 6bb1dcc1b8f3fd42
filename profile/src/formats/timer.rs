//! The timer's table and JSON, which `kp_reader` and `kp_json_writer` share.

use super::{json_string, percent, seconds};
use crate::{Profile, Row, Timing, Tree};
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use std::fmt::{self, Formatter};

const RULE: &str = "-------------------------------------------------------------------------";

/// The connector and the two reader programs spell a few things differently.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Connector,
    Reader,
}

pub(super) fn is_listed(kind: FrameType) -> bool {
    kind.is_kernel() || matches!(kind, FrameType::Region | FrameType::Device)
}

struct Summary<'a> {
    regions: Vec<Row<'a>>,
    kernels: Vec<Row<'a>>,
    /// Copies that have a device time.
    copies: Vec<Row<'a>>,
    wall_ns: u64,
    kernel_ns: u64,
    kernel_calls: u64,
}

impl<'a> Summary<'a> {
    fn of(profile: &'a Profile) -> Self {
        let (listed, mut copies): (Vec<_>, _) =
            Tree::new(profile).rows().into_iter().partition(|row| is_listed(row.kind));
        copies.retain(|row| row.kind == FrameType::Copy && row.device.is_some());
        let (regions, kernels): (_, Vec<_>) =
            listed.into_iter().partition(|row| row.kind == FrameType::Region);
        let sum = |of: fn(&Row<'a>) -> u64| kernels.iter().map(of).fold(0, u64::saturating_add);
        let kernel_ns = if profile.device.is_some() { sum(Row::work_ns) } else { profile.kernel_ns };
        let kernel_calls = sum(Row::calls);
        Self { regions, kernels, copies, wall_ns: profile.wall.total_ns, kernel_ns, kernel_calls }
    }

    /// Threads and streams can add up to more than the run.
    fn percent_in_kernels(&self) -> f64 {
        percent(self.kernel_ns.min(self.wall_ns), self.wall_ns)
    }

    fn seconds_outside(&self) -> f64 {
        seconds(self.wall_ns.saturating_sub(self.kernel_ns))
    }
}

fn seconds_per_call(row: &Row<'_>) -> f64 {
    seconds(row.work_ns()) / row.calls().max(1) as f64
}

/// The table. Times are summed over the ranks.
pub struct Table<'a> {
    pub profile: &'a Profile,
    pub dialect: Dialect,
    pub delimiter: char,
    pub fixed_width: bool,
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = Summary::of(self.profile);
        let is_connector = self.dialect == Dialect::Connector;
        if is_connector && self.profile.processes() > 1 {
            writeln!(f, "{} ranks, summed", self.profile.processes())?;
        }
        writeln!(
            f,
            " (Type)   Total Time, Call Count, Avg. Time per Call, %Total Time in Kernels, %Total Program Time"
        )?;
        writeln!(f, "{RULE}\n\nRegions: \n")?;
        summary.regions.iter().try_for_each(|row| self.write_row(f, row, &summary))?;
        writeln!(f, "\n{RULE}\nKernels: \n")?;
        summary.kernels.iter().try_for_each(|row| self.write_row(f, row, &summary))?;
        writeln!(f, "\n{RULE}\nSummary:\n")?;
        let mut time = |title, seconds: f64| writeln!(f, "{title:<55}{seconds:20.5} seconds");
        time("Total Execution Time (incl. Kokkos + non-Kokkos):", seconds(summary.wall_ns))?;
        time("Total Time in Kokkos kernels:", seconds(summary.kernel_ns))?;
        time("   -> Time outside Kokkos kernels:", summary.seconds_outside())?;
        writeln!(f, "{:<55}{:20.2} %", "   -> Percentage in Kokkos kernels:", summary.percent_in_kernels())?;
        writeln!(f, "{:<55}{:20}", "Total Calls to Kokkos Kernels:", summary.kernel_calls)?;
        writeln!(f, "\n{RULE}")?;
        if is_connector {
            self.write_gpu_notes(f, &summary)?;
            self.write_imbalance(f, &summary)?;
        }
        Ok(())
    }
}

impl Table<'_> {
    fn write_row(&self, f: &mut Formatter<'_>, row: &Row<'_>, summary: &Summary<'_>) -> fmt::Result {
        let shouts = row.kind == FrameType::Region && self.dialect == Dialect::Reader && !self.fixed_width;
        let kind = format!(" ({})", if shouts { row.kind.constant_name() } else { row.kind.table_name() });
        let (name, d, calls) = (printable(row.name), self.delimiter, row.calls());
        let (total, each) = (seconds(row.work_ns()), seconds_per_call(row));
        let (of_kernels, of_run) =
            (percent(row.work_ns(), summary.kernel_ns), percent(row.work_ns(), summary.wall_ns));
        if self.fixed_width {
            writeln!(f, "- {name:>100}")?;
            writeln!(
                f,
                "{kind:<11}{d}{total:15.5}{d}{calls:12}{d}{each:15.5}{d}{of_kernels:7.3}{d}{of_run:7.3}"
            )
        } else {
            writeln!(
                f,
                "- {name}\n{kind:<11}{d}{total:.6}{d}{calls}{d}{each:.6}{d}{of_kernels:.6}{d}{of_run:.6}"
            )
        }
    }

    fn write_gpu_notes(&self, f: &mut Formatter<'_>, summary: &Summary<'_>) -> fmt::Result {
        if self.profile.timing.iter().all(|&timing| timing == Timing::Host) {
            return Ok(());
        }
        writeln!(f, "Timing method: {}", self.profile.describe_timing())?;
        if let Some(device) = self.profile.device {
            writeln!(
                f,
                "GPU busy: {:.6} s, idle: {:.6} s",
                seconds(device.busy_ns),
                seconds(device.idle_ns)
            )?;
            writeln!(f, "Dropped device records: {}", device.dropped_records)?;
            writeln!(f, "\nDevice Time, Host Launch Time, Device Operations, Name\n")?;
            for row in summary.kernels.iter().chain(&summary.copies) {
                if let Some(device) = row.device {
                    let (on_device, on_host) = (seconds(device.total_ns), seconds(row.host.total_ns));
                    writeln!(f, "  {on_device:.6} {on_host:.6} {} {}", device.calls, printable(row.name))?;
                }
            }
        }
        writeln!(f, "\n{RULE}")
    }

    fn write_imbalance(&self, f: &mut Formatter<'_>, summary: &Summary<'_>) -> fmt::Result {
        if self.profile.processes() == 1 {
            return Ok(());
        }
        writeln!(f, "Per rank: Min, Mean, Max, %Imbalance, Slowest Rank, Name\n")?;
        for row in summary.regions.iter().chain(&summary.kernels) {
            let stats = row.work();
            let (spread, mean) = (self.profile.spread(&stats), self.profile.mean_ns(stats.total_ns) / 1e9);
            let (min, max) = (seconds(spread.min_ns), seconds(spread.max_ns));
            let (imbalance, name) = (100.0 * self.profile.imbalance(&stats), printable(row.name));
            writeln!(f, "  {min:.6} {mean:.6} {max:.6} {imbalance:.1}% {} {name}", spread.slowest)?;
        }
        writeln!(f, "\n{RULE}")
    }
}

/// The JSON, spaced as the C++ tools space it.
pub struct Json<'a> {
    pub profile: &'a Profile,
    pub dialect: Dialect,
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = Summary::of(self.profile);
        let (region_key, unique_calls) = match self.dialect {
            Dialect::Connector => ("region-name", summary.kernels.len() as u64),
            Dialect::Reader => ("kernel-name", summary.kernel_calls),
        };
        writeln!(f, "{{\n  \"total-app-time\" : {:?},", seconds(summary.wall_ns))?;
        writeln!(f, "  \"total-kernel-time\" : {:?},", seconds(summary.kernel_ns))?;
        writeln!(f, "  \"total-non-kernel-time\" : {:?},", summary.seconds_outside())?;
        writeln!(f, "  \"percent-in-kernels\" : {:?},", summary.percent_in_kernels())?;
        writeln!(f, "  \"unique-kernel-calls\" : {unique_calls},")?;
        if self.dialect == Dialect::Connector {
            super::write_run_keys(f, self.profile, "  ")?;
        }
        if !summary.copies.is_empty() {
            write_rows(f, "copy-data", "copy-name", &summary.copies, ",")?;
        }
        write_rows(f, "region-data", region_key, &summary.regions, ",")?;
        write_rows(f, "kernel-data", "kernel-name", &summary.kernels, "\n}")
    }
}

fn write_rows(
    f: &mut Formatter<'_>,
    key: &str,
    name_key: &str,
    rows: &[Row<'_>],
    after: &str,
) -> fmt::Result {
    writeln!(f, "  \"{key}\" : [")?;
    for (index, row) in rows.iter().enumerate() {
        writeln!(f, "    {{\n      \"{name_key}\": {},", json_string(row.name))?;
        writeln!(f, "      \"call-count\": {},", row.calls())?;
        writeln!(f, "      \"total-time\": {:?},", seconds(row.work_ns()))?;
        writeln!(f, "      \"time-per-call\": {:?},", seconds_per_call(row))?;
        if let Some(device) = row.device {
            writeln!(f, "      \"host-time\": {:?},", seconds(row.host.total_ns))?;
            writeln!(f, "      \"device-time\": {:?},", seconds(device.total_ns))?;
            writeln!(f, "      \"device-operations\": {},", device.calls)?;
        }
        let comma = if index + 1 < rows.len() { "," } else { "" };
        writeln!(f, "      \"kernel-type\": \"{}\"\n    }}{comma}", row.kind.constant_name())?;
    }
    writeln!(f, "  ]{after}")
}
