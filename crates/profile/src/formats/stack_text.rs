//! The stack's text report.

use super::stack_rows::{StackRow, StackRows};
use super::{percent, ranks, scientific, seconds, six_digits};
use crate::{POOLS, Profile, SpaceMemory, Timing, Tree, pool_of};
use kokkoscope_common::text::printable;
use kokkoscope_common::{FrameType, Launcher};
use std::fmt::{self, Formatter};

const RULE: &str = "===================";
const COLUMNS: &str =
    "<average time> <percent of total time> <percent time in Kokkos> <percent MPI imbalance>";
/// Smaller allocations are left out of a peak's list, unless the threshold is lower.
const LISTED_PERCENT_OF_PEAK: f64 = 0.1;

pub struct StackText<'a> {
    pub profile: &'a Profile,
    /// Rows below this percentage of the run are left out.
    pub threshold: f64,
    pub is_under_mpi: bool,
    pub launcher: Option<&'a Launcher>,
}

/// The lines that lead from a row's ancestors to it.
#[derive(Default)]
struct Branches(String);

impl Branches {
    fn write(&mut self, f: &mut Formatter<'_>, depth: usize, is_last_child: bool) -> fmt::Result {
        self.0.truncate(4 * depth);
        write!(f, "{}|-> ", self.0)?;
        self.0.push_str(if is_last_child { "    " } else { "|   " });
        Ok(())
    }
}

impl fmt::Display for StackText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (profile, tree) = (self.profile, Tree::new(self.profile));
        let rows = StackRows { tree: &tree, threshold: self.threshold };
        writeln!(f, "\nBEGIN KOKKOS PROFILING REPORT:")?;
        writeln!(f, "TOTAL TIME: {} seconds", six_digits(seconds(profile.spread(&profile.wall).max_ns)))?;
        if profile.processes() > 1 {
            writeln!(f, "MERGED: {} ranks", profile.processes())?;
        }
        if let Some(sentence) = profile.held_back_by.sentence() {
            writeln!(f, "{sentence}")?;
        }
        if profile.timing.iter().any(|&timing| timing != Timing::Host) {
            let note = if profile.device.is_some() { " (the first two trees show host time)" } else { "" };
            writeln!(f, "TIMING METHOD: {}{note}", profile.describe_timing())?;
        }
        writeln!(
            f,
            "TOP-DOWN TIME TREE:\n{COLUMNS} <remainder> <kernels per second> <number of calls> <name> [type]"
        )?;
        self.write_tree(f, &tree, &rows.top_down())?;
        writeln!(f, "BOTTOM-UP TIME TREE:\n{COLUMNS} <number of calls> <name> [type]")?;
        self.write_tree(f, &tree, &rows.bottom_up())?;
        for pool in POOLS {
            self.write_space(f, pool.title, profile.memory_of(pool).unwrap_or(&SpaceMemory::default()))?;
        }
        for memory in profile.spaces.iter().filter(|memory| pool_of(&memory.name).is_none()) {
            self.write_space(f, &printable(&memory.name), memory)?;
        }
        self.write_high_water_mark(f)?;
        // Our own sections come last, since scripts take all before the high-water mark for a memory space.
        self.write_device_tree(f, &rows)?;
        self.write_copies_fences_and_sections(f, &tree)?;
        writeln!(f, "END KOKKOS PROFILING REPORT.")
    }
}

impl StackText<'_> {
    fn mean_seconds(&self, total_ns: u64) -> String {
        scientific(self.profile.mean_ns(total_ns) / 1e9)
    }

    fn write_tree(&self, f: &mut Formatter<'_>, tree: &Tree<'_>, rows: &[StackRow]) -> fmt::Result {
        writeln!(f, "{RULE}")?;
        let mut branches = Branches::default();
        for row in rows {
            let node = tree.node(row.node);
            let of_run = percent(row.total_ns, self.profile.wall.total_ns);
            let (in_kokkos, imbalance) = (percent(row.kokkos_ns, row.total_ns), 100.0 * row.imbalance);
            branches.write(f, row.depth, row.is_last_child)?;
            let seconds = self.mean_seconds(row.total_ns);
            write!(f, "{seconds} sec {of_run:.1}% {in_kokkos:.1}% {imbalance:.1}% ")?;
            match node.kind {
                FrameType::Region => {
                    write!(f, "{:.1}% {}", row.remainder, scientific(row.kernels_per_second()))?
                }
                _ => write!(f, "------")?,
            }
            writeln!(f, " {} {} [{}]", row.calls, printable(&node.name), node.kind)?;
        }
        writeln!(f)
    }

    fn write_high_water_mark(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (profile, peak) = (self.profile, self.profile.process_peak);
        writeln!(f, "Host process high water mark memory consumption: {} kB", peak.bytes / 1024)?;
        if self.is_under_mpi {
            f.write_str(&ranks::peaks_line(profile))?;
        }
        if profile.processes() > 1 {
            writeln!(f, "  Max: {} kB on rank {}", peak.bytes / 1024, peak.rank)?;
        }
        writeln!(f, "{}", ranks::one_rank_line(profile, self.launcher))
    }

    fn write_device_tree(&self, f: &mut Formatter<'_>, rows: &StackRows<'_>) -> fmt::Result {
        let Some(device) = self.profile.device else { return Ok(()) };
        let (busy, idle) = (self.mean_seconds(device.busy_ns), self.mean_seconds(device.idle_ns));
        writeln!(f, "DEVICE TIME TREE:")?;
        writeln!(f, "GPU BUSY: {busy} sec, IDLE: {idle} sec, DROPPED RECORDS: {}", device.dropped_records)?;
        writeln!(
            f,
            "<device time> <percent of device time> <host time> <number of calls> <name> [type]\n{RULE}"
        )?;
        let mut branches = Branches::default();
        for (index, depth, is_last_child) in rows.on_device() {
            let (node, device_ns) = (rows.tree.node(index), rows.tree.subtree(Some(index)).device_ns);
            let share = percent(device_ns, rows.tree.subtree(None).device_ns);
            let (calls, name, kind) = (node.calls(), printable(&node.name), node.kind);
            let (on_device, on_host) = (self.mean_seconds(device_ns), self.mean_seconds(node.host.total_ns));
            branches.write(f, depth, is_last_child)?;
            write!(f, "{on_device} sec {share:.1}% {on_host} sec {calls} {name} [{kind}]")?;
            if self.profile.is_sampled() {
                write!(f, " +-{:.1}%", percent(node.uncertainty_ns(), device_ns))?;
            }
            writeln!(f)?;
        }
        if self.profile.is_sampled() {
            for row in rows.tree.rows().iter().filter(|row| row.is_untimed()) {
                writeln!(f, "NOT TIMED: {} {} [{}]", row.calls(), printable(&row.name), row.kind)?;
            }
        }
        writeln!(f)
    }

    fn write_space(&self, f: &mut Formatter<'_>, title: &str, memory: &SpaceMemory) -> fmt::Result {
        writeln!(f, "KOKKOS {title} SPACE:\n{RULE}")?;
        writeln!(f, "MAX MEMORY ALLOCATED: {:.1} kB", memory.peak.bytes as f64 / 1024.0)?;
        if self.is_under_mpi && ranks::one_rank_line(self.profile, self.launcher).is_empty() {
            writeln!(f, "MPI RANK WITH MAX MEMORY: {}", memory.peak.rank)?;
        }
        writeln!(f, "ALLOCATIONS AT TIME OF HIGH WATER MARK:")?;
        for alive in &memory.alive {
            let share = percent(alive.bytes, memory.peak.bytes);
            if share >= LISTED_PERCENT_OF_PEAK.min(self.threshold) {
                let mut path = self.profile.path(alive.node);
                path.push(&alive.label);
                let line = format!("  {share:.1}% {}\n", printable(&path.join("/")));
                f.write_str(&line.repeat(alive.count.min((100.0 / share).ceil() as u64) as usize))?;
            }
        }
        writeln!(f)
    }

    fn write_copies_fences_and_sections(&self, f: &mut Formatter<'_>, tree: &Tree<'_>) -> fmt::Result {
        let rows = tree.rows();
        let line = |stats: &crate::Stats, rest: String| {
            let of_run = percent(stats.total_ns, self.profile.wall.total_ns);
            let (seconds, calls, rest) = (self.mean_seconds(stats.total_ns), stats.calls, printable(&rest));
            (of_run >= self.threshold).then(|| format!("  {seconds} sec {of_run:.1}% {calls} {rest}\n"))
        };
        let of_kind = |kind| rows.iter().filter(move |row| row.kind == kind);
        let copies = of_kind(FrameType::Copy)
            .filter_map(|row| line(&row.host, format!("{} {}", row.bytes(), row.name)));
        let fences = of_kind(FrameType::Fence)
            .filter_map(|row| line(&row.host, format!("{} ({})", row.name, row.reason?)));
        let mpi = of_kind(FrameType::Mpi).filter_map(|row| line(&row.host, row.name.clone()));
        let sections =
            self.profile.sections.iter().filter_map(|section| line(&section.host, section.name.clone()));
        let lists: [(_, _, String); 4] = [
            ("DEEP COPIES", "<bytes> <name>", copies.collect()),
            ("FENCES", "<name> (reason)", fences.collect()),
            ("MPI CALLS", "<name>", mpi.collect()),
            ("PROFILE SECTIONS", "<name>", sections.collect()),
        ];
        for (title, columns, lines) in lists.iter().filter(|(.., lines)| !lines.is_empty()) {
            writeln!(
                f,
                "{title}:\n<average time> <percent of total time> <number of calls> {columns}\n{RULE}\n{lines}"
            )?;
        }
        Ok(())
    }
}
