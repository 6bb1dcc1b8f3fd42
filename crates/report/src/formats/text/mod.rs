//! The report for a terminal.

mod summary;

pub use summary::{one_line, write_summary};

use crate::Analysis;
use crate::advice::{Advice, advise};
use crate::analysis::{self, Group};
use crate::terminal::{Screen, Table, Tone};
use crate::units::{count, counted, in_unit, percent, ratio, size, time};
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::formats::findings::{Finding, Severity};
use kokkoscope_profile::{Metric, Node, NodeIndex, Peak, Section, Spread, Stats, preorder};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Everything, with at most `top` rows in a table and three times as many in the call tree.
pub fn write(analysis: &Analysis<'_>, top: usize, screen: &mut Screen) {
    let mut text = Text { analysis, screen, top };
    text.header();
    text.kernels();
    text.call_tree();
    text.sections();
    text.memory();
    text.groups("Copies by direction", &analysis.copies(), true);
    text.groups("Fences by reason", &analysis.fences(), false);
    text.dualview();
    text.advice();
}

struct Text<'a> {
    analysis: &'a Analysis<'a>,
    screen: &'a mut Screen,
    top: usize,
}

/// A row or node, its first cells and its depth.
type FrameLine<'a> = (&'a Node, Vec<String>, usize);

impl Text<'_> {
    fn header(&mut self) {
        let (analysis, host) = (self.analysis, self.analysis.host);
        if analysis.has_times() {
            let mean = if analysis.has_ranks() { " (times and counts are means per rank)" } else { "" };
            let (title, timing) = (analysis.title(), analysis.profile.describe_timing());
            self.screen.paragraph(Tone::Strong, 0, &format!("{title}: {}{mean}", time(host.wall)));
            let kernels = if analysis.has_device_times() { "launches and host kernels" } else { "kernels" };
            let parts = [
                (kernels, host.kernels),
                ("copies", host.copies),
                ("fences", host.fences),
                ("outside Kokkos", host.outside),
            ];
            let parts = parts.map(|(what, ns)| format!("{what} {}", percent(analysis.share(ns))));
            self.screen.paragraph(Tone::Plain, 0, &format!("Host time: {}", parts.join(", ")));
            super::gpu_use(analysis).inspect(|line| self.screen.paragraph(Tone::Plain, 0, line));
            self.screen.paragraph(Tone::Faint, 0, &format!("Timing method: {timing}"));
        }
        analysis.warnings().iter().for_each(|warning| self.screen.paragraph(Tone::Bad, 0, warning));
    }

    fn rank_columns(&self) -> Vec<(&'static str, u8)> {
        let columns = [("min", 3), ("max", 1), ("imbal.", 1), ("slowest", 1)];
        if self.analysis.has_ranks() { columns.into() } else { Vec::new() }
    }

    fn rank_cells(&self, stats: &Stats) -> impl Iterator<Item = String> + use<> {
        let (profile, time) = (self.analysis.profile, |ns| time(ns as f64));
        let Spread { min_ns, max_ns, slowest, .. } = profile.spread(stats);
        let cells = [time(min_ns), time(max_ns), percent(profile.imbalance(stats)), slowest.to_string()];
        cells.into_iter().take(self.rank_columns().len())
    }

    /// A table of frames, with a column for each metric that one of them has.
    fn frame_table(&self, columns: &[(&str, u8)], title: &'static str, frames: Vec<FrameLine<'_>>) -> Table {
        let is_shown = |metric: &&Metric| frames.iter().any(|(node, ..)| metric.of(&node.metrics) > 0);
        let metrics: Vec<_> = self.analysis.profile.metrics.iter().filter(is_shown).collect();
        let titles: Vec<_> = metrics.iter().map(|metric| printable(&metric.title)).collect();
        let of_metrics: Vec<_> = titles.iter().map(|title| (&**title, 3)).collect();
        let all = [&self.time_columns(), columns, &of_metrics, &self.rank_columns(), &[("kind", 5)]];
        let mut table = Table::new(all.concat(), title);
        for (node, cells, depth) in frames {
            let values =
                metrics.iter().map(|it| in_unit(it.unit, self.analysis.per_rank(it, it.of(&node.metrics))));
            let cells = cells.into_iter().chain(values).chain(self.rank_cells(node.work()));
            table.add(cells.chain([node.kind.to_string()]), &analysis::plain_name(node)).indent = depth;
        }
        table
    }

    fn time_title(&self) -> &'static str {
        if self.analysis.has_ranks() { "mean" } else { "time" }
    }

    /// With device timing there is a column for each clock.
    fn time_columns(&self) -> Vec<(&'static str, u8)> {
        if self.analysis.has_device_times() {
            vec![("GPU", 0), ("host", 0)]
        } else {
            vec![(self.time_title(), 0)]
        }
    }

    fn time_cells(&self, device_ns: Option<u64>, host_ns: u64) -> impl Iterator<Item = String> + use<> {
        let device = device_ns.map_or("-".into(), |ns| time(self.analysis.mean(ns)));
        [device, time(self.analysis.mean(host_ns))].into_iter().skip(2 - self.time_columns().len())
    }

    fn kernels(&mut self) {
        if self.analysis.kernels().next().is_some() {
            self.screen.heading("Kernels");
            self.kernel_table();
        }
    }

    fn kernel_table(&mut self) {
        let analysis = self.analysis;
        let lines = analysis.kernels().take(self.top).map(|row| {
            let cells = self.time_cells(row.device.map(|device| device.total_ns), row.host.total_ns).chain([
                percent(analysis.share(analysis.mean(row.work_ns()))),
                count(analysis.mean(row.calls())),
                time(ratio(row.work_ns() as f64, row.calls() as f64)),
            ]);
            (row, cells.collect(), 0)
        });
        let columns = [("of run", 0), ("calls", 2), ("per call", 4)];
        self.frame_table(&columns, "kernel", lines.collect()).draw(self.screen);
        self.screen.more(analysis.kernels().count(), self.top);
    }

    /// The heaviest nodes, by their slowest rank, so that what only one rank does still shows.
    fn call_tree(&mut self) {
        let (analysis, tree) = (self.analysis, &self.analysis.tree);
        let device_ns = |index: NodeIndex| tree.subtree(Some(index)).device_ns;
        let weight = |index: NodeIndex| {
            analysis.profile.spread(&tree.node(index).host).max_ns.max(analysis.mean(device_ns(index)) as u64)
        };
        let is_listed = |index: &NodeIndex| match tree.node(*index).kind {
            FrameType::Region => true,
            FrameType::Fence => !analysis.is_enclosed[*index as usize],
            _ => !analysis.report.is_flat,
        };
        let below = |node| tree.subtree(node).children.iter().copied().filter(is_listed);
        let mut is_shown = vec![false; analysis.profile.nodes.len()];
        let mut candidates: BinaryHeap<_> = below(None).map(|index| (weight(index), index)).collect();
        for _ in 0..self.top.saturating_mul(3) {
            let Some((_, index)) = candidates.pop() else { break };
            is_shown[index as usize] = true;
            candidates.extend(below(Some(index)).map(|index| (weight(index), index)));
        }
        let shown = is_shown.iter().filter(|&&shown| shown).count();
        if shown == 0 {
            return;
        }
        let shown_below = |node| {
            let mut children: Vec<_> = below(node).filter(|&index| is_shown[index as usize]).collect();
            children.sort_by_key(|&index| Reverse((device_ns(index), tree.node(index).host.total_ns)));
            children
        };
        let lines =
            preorder(shown_below(None), |&index| shown_below(Some(index))).map(|(index, depth, _)| {
                let (node, device_ns) = (tree.node(index), device_ns(index));
                let share = percent(analysis.share(analysis.mean(node.host.total_ns.max(device_ns))));
                let cells = self.time_cells(Some(device_ns).filter(|&ns| ns > 0), node.host.total_ns);
                (node, cells.chain([share, count(analysis.mean(node.calls()))]).collect(), depth)
            });
        let table = self.frame_table(&[("of run", 2), ("calls", 2)], "frame", lines.collect());
        self.screen.heading(if analysis.report.is_flat { "Regions" } else { "Call tree" });
        table.draw(self.screen);
        self.screen.more(analysis.nodes().map(|(index, _)| index).filter(is_listed).count(), shown);
    }

    fn sections(&mut self) {
        let mut sections: Vec<_> = self.analysis.profile.sections.iter().collect();
        if sections.is_empty() {
            return;
        }
        sections.sort_by_key(|section| Reverse(section.host.total_ns));
        let columns = [(self.time_title(), 0), ("calls", 2)];
        let mut table = Table::new(columns.into_iter().chain(self.rank_columns()), "section");
        for Section { name, host } in sections.iter().take(self.top) {
            let cells = [time(self.analysis.mean(host.total_ns)), count(self.analysis.mean(host.calls))];
            table.add(cells.into_iter().chain(self.rank_cells(host)), name);
        }
        self.screen.heading("Sections");
        table.draw(self.screen);
        self.screen.more(sections.len(), self.top);
    }

    fn memory(&mut self) {
        let (analysis, profile) = (self.analysis, self.analysis.profile);
        let on_rank = |rank| if analysis.has_ranks() { format!(" on rank {rank}") } else { String::new() };
        for space in profile.spaces.iter().filter(|space| space.peak.bytes > 0) {
            let (peak, at) = (space.peak.bytes as f64, time(space.peak_at_ns as f64));
            let (name, rank) = (&space.name, on_rank(space.peak.rank));
            self.screen.heading(&format!("Memory in {name}: peak {} after {at}{rank}", size(peak)));
            let mut table = Table::new([("size", 0), ("of peak", 1), ("count", 2)], "alive at the peak");
            for alive in space.alive.iter().take(self.top) {
                let bytes = alive.bytes as f64 * alive.count as f64;
                let place = alive.node.map(|node| format!(", in {}", analysis.tree.node(node).name));
                let cells = [size(bytes), percent(bytes / peak), count(alive.count as f64)];
                table.add(cells, &format!("{}{}", alive.label, place.unwrap_or_default()));
            }
            table.draw(self.screen);
            self.screen.more(space.alive.len(), self.top);
        }
        if let Peak { bytes: bytes @ 1.., rank } = profile.process_peak {
            self.screen.heading(&format!("Resident memory: peak {}{}", size(bytes as f64), on_rank(rank)));
        }
    }

    fn groups(&mut self, title: &str, groups: &[Group<'_>], are_copies: bool) {
        if groups.is_empty() {
            return;
        }
        let has_host_column = are_copies && self.analysis.has_device_times();
        let columns =
            [(self.time_title(), 0), ("calls", 1)].into_iter().chain(has_host_column.then_some(("host", 2)));
        let mut table = Table::new(columns.chain(are_copies.then_some(("size", 1))), "");
        for group in groups.iter().take(self.top) {
            let members =
                group.members.iter().take(self.top.div_ceil(4)).map(|(name, amount)| (1, &**name, amount));
            for (indent, name, amount) in [(0, group.title.as_str(), &group.sum)].into_iter().chain(members) {
                let cells = [time(amount.time), count(amount.calls)]
                    .into_iter()
                    .chain(has_host_column.then(|| time(amount.host)));
                let line = table.add(cells.chain(are_copies.then(|| size(amount.bytes))), name);
                (line.indent, line.tone) = (indent, if indent == 0 { Tone::Plain } else { Tone::Faint });
            }
        }
        self.screen.heading(title);
        table.draw(self.screen);
    }

    fn dualview(&mut self) {
        let Some(check) = &self.analysis.report.dualview else { return };
        self.screen.heading(&format!("DualView check: {}", check.verdict()));
        for finding in check.list.findings.iter().take(self.top) {
            let Finding { severity, rule, label, count, ranks, message, places, fix, .. } = finding;
            let tone = if *severity == Severity::Error { Tone::Bad } else { Tone::Warning };
            let of_ranks =
                (self.analysis.has_ranks() || ranks.count() > 1).then(|| format!(", ranks {ranks}"));
            let (severity, times) =
                (severity.name(), counted(*count as f64, "time") + &of_ranks.unwrap_or_default());
            self.screen.paragraph(tone, 2, &format!("{severity}: {rule} on `{label}` ({times})"));
            self.screen.paragraph(Tone::Plain, 4, message);
            for place in places {
                self.screen.paragraph(Tone::Faint, 6, &format!("{}: {}", place.role, place.description));
            }
            self.screen.paragraph(Tone::Plain, 4, &format!("Fix: {fix}"));
            for line in finding.consequence_lines() {
                self.screen.paragraph(Tone::Faint, 4, &format!("Same cause, probably: {line}"));
            }
        }
        self.screen.more(check.list.findings.len(), self.top);
    }

    fn advice_title(&mut self, advice: &Advice) {
        let stake = match advice.at_stake_ns {
            0.0 => "its cost was not measured".into(),
            ns => format!("{} at stake ({})", time(ns), percent(self.analysis.share(ns))),
        };
        self.screen.paragraph(Tone::Warning, 2, &format!("{}: {stake}", advice.title));
    }

    fn advice(&mut self) {
        let all = advise(self.analysis);
        if !all.is_empty() {
            self.screen.heading("Advice");
        }
        for advice in &all {
            self.advice_title(advice);
            for (at, line) in advice.evidence.iter().enumerate() {
                self.screen.paragraph(Tone::Plain, if at == 0 { 4 } else { 6 }, line);
            }
            self.screen.paragraph(Tone::Good, 4, advice.remedy);
        }
    }
}
