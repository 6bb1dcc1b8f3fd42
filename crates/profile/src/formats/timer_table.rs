//! The table of the timer and of `kp_reader`.

use super::sheet::{Line, OnDevice, Sheet};
use crate::units::{ratio, seconds};
use crate::{Profile, Timing, Tree};
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use std::fmt::{self, Formatter};

const RULE: &str = "-------------------------------------------------------------------------";
const COLUMNS: &str =
    " (Type)   Total Time, Call Count, Avg. Time per Call, %Total Time in Kernels, %Total Program Time";

/// Times are summed over the ranks.
pub struct TimerTable<'a> {
    pub sheet: &'a Sheet,
    /// The connector has a profile. `kp_reader` has none, and spells a region differently.
    pub profile: Option<&'a Profile>,
    pub delimiter: char,
    pub fixed_width: bool,
}

impl fmt::Display for TimerTable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (sheet, merged) = (self.sheet, self.profile.filter(|profile| profile.processes() > 1));
        if let Some(profile) = merged {
            writeln!(f, "{} ranks, summed", profile.processes())?;
        }
        writeln!(f, "{COLUMNS}\n{RULE}\n\nRegions: \n")?;
        sheet.of_kind(FrameType::Region).try_for_each(|line| self.write_line(f, line))?;
        writeln!(f, "\n{RULE}\nKernels: \n")?;
        sheet.kernels().try_for_each(|line| self.write_line(f, line))?;
        writeln!(f, "\n{RULE}\nSummary:\n")?;
        if let Some(sentence) = self.profile.and_then(|profile| profile.held_back_by.sentence()) {
            writeln!(f, "{sentence}")?;
        }
        let mut time = |title, seconds: f64| writeln!(f, "{title:<55}{seconds:20.5} seconds");
        time("Total Execution Time (incl. Kokkos + non-Kokkos):", sheet.run_seconds)?;
        time("Total Time in Kokkos kernels:", sheet.kernel_seconds)?;
        time("   -> Time outside Kokkos kernels:", sheet.seconds_outside_kernels())?;
        writeln!(f, "{:<55}{:20.2} %", "   -> Percentage in Kokkos kernels:", sheet.percent_in_kernels())?;
        writeln!(f, "{:<55}{:20}", "Total Calls to Kokkos Kernels:", sheet.kernel_calls())?;
        writeln!(f, "\n{RULE}")?;
        if let Some(profile) = self.profile {
            self.write_gpu_notes(f, profile)?;
        }
        merged.map_or(Ok(()), |profile| write_imbalance(f, profile))
    }
}

impl TimerTable<'_> {
    fn write_line(&self, f: &mut Formatter<'_>, line: &Line) -> fmt::Result {
        let is_upper_case = line.kind == FrameType::Region && self.profile.is_none() && !self.fixed_width;
        let kind =
            format!(" ({})", if is_upper_case { line.kind.constant_name() } else { line.kind.table_name() });
        let (name, d, calls) = (printable(&line.name), self.delimiter, line.calls);
        let (total, each) = (line.seconds, line.seconds_per_call());
        let of_kernels = 100.0 * ratio(total, self.sheet.kernel_seconds);
        let of_run = 100.0 * ratio(total, self.sheet.run_seconds);
        if line.is_untimed {
            writeln!(f, "- {name}\n{kind:<11}{d}not timed{d}{calls}")
        } else if self.fixed_width {
            writeln!(f, "- {name:>100}")?;
            writeln!(
                f,
                "{kind:<11}{d}{total:15.5}{d}{calls:12}{d}{each:15.5}{d}{of_kernels:7.3}{d}{of_run:7.3}"
            )
        } else {
            writeln!(f, "- {name}")?;
            writeln!(f, "{kind:<11}{d}{total:.6}{d}{calls}{d}{each:.6}{d}{of_kernels:.6}{d}{of_run:.6}")
        }
    }

    fn write_gpu_notes(&self, f: &mut Formatter<'_>, profile: &Profile) -> fmt::Result {
        if profile.timing.iter().all(|&timing| timing == Timing::Host) {
            return Ok(());
        }
        writeln!(f, "Timing method: {}", profile.describe_timing())?;
        if let Some(device) = profile.device {
            let (busy, idle) = (seconds(device.busy_ns), seconds(device.idle_ns));
            writeln!(f, "GPU busy: {busy:.6} s, idle: {idle:.6} s")?;
            writeln!(f, "Dropped device records: {}", device.dropped_records)?;
            let is_sampled = profile.is_sampled();
            let title = if is_sampled { "Estimated Device Time, Its Uncertainty" } else { "Device Time" };
            writeln!(f, "\n{title}, Host Launch Time, Device Operations, Name\n")?;
            for Line { seconds, name, on_device, .. } in &self.sheet.lines {
                if let Some(OnDevice { host_seconds, operations, uncertainty_seconds }) = on_device {
                    let within =
                        if is_sampled { format!(" {uncertainty_seconds:.6}") } else { String::new() };
                    writeln!(f, "  {seconds:.6}{within} {host_seconds:.6} {operations} {}", printable(name))?;
                }
            }
        }
        writeln!(f, "\n{RULE}")
    }
}

fn write_imbalance(f: &mut Formatter<'_>, profile: &Profile) -> fmt::Result {
    writeln!(f, "Per rank: Min, Mean, Max, %Imbalance, Slowest Rank, Name\n")?;
    for row in
        Tree::new(profile).rows().iter().filter(|row| !matches!(row.kind, FrameType::Copy | FrameType::Fence))
    {
        let stats = row.work();
        let (spread, mean) = (profile.spread(stats), profile.mean_ns(stats.total_ns) / 1e9);
        let (min, max) = (seconds(spread.min_ns), seconds(spread.max_ns));
        let (imbalance, name) = (100.0 * profile.imbalance(stats), printable(&row.name));
        writeln!(f, "  {min:.6} {mean:.6} {max:.6} {imbalance:.1}% {} {name}", spread.slowest)?;
    }
    writeln!(f, "\n{RULE}")
}
