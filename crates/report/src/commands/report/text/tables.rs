//! The tables that cover the whole report, and not only its loop.

use super::writer::TextReport;
use crate::analysis::costs::Subject;
use crate::draw::terminal::{Table, Tone};
use crate::units::{count, in_unit, marked, percent, ratio, size, time};
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{Metric, Node, NodeIndex, Peak, Section, Spread, Stats, preorder};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A row or node, with its first cells, its depth and its location.
type FrameLine<'a> = (&'a Node, Vec<String>, usize, Option<String>);

impl TextReport<'_> {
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

    /// Makes a table of frames, with a column for each metric that one of them has.
    fn frame_table(&self, columns: &[(&str, u8)], title: &'static str, frames: Vec<FrameLine<'_>>) -> Table {
        let is_shown = |metric: &&Metric| {
            metric.group.is_none() && frames.iter().any(|(node, ..)| metric.of(&node.metrics) > 0)
        };
        let metrics: Vec<_> = self.analysis.profile.metrics.iter().filter(is_shown).collect();
        let titles: Vec<_> = metrics.iter().map(|metric| printable(&metric.title)).collect();
        let of_metrics: Vec<_> = titles.iter().map(|title| (&**title, 3)).collect();
        let all = [&self.time_columns(), columns, &of_metrics, &self.rank_columns(), &[("kind", 5)]];
        let mut table = Table::new(all.concat(), title);
        for (node, cells, depth, location) in frames {
            let values =
                metrics.iter().map(|it| in_unit(it.unit, self.analysis.per_rank(it, it.of(&node.metrics))));
            let cells = cells.into_iter().chain(values).chain(self.rank_cells(node.work()));
            let line = table.add(cells.chain([node.kind.to_string()]), &self.analysis.short_name(node));
            (line.indent, line.note) = (depth, location);
        }
        table
    }

    pub fn kernels(&mut self) {
        if self.analysis.kernels().next().is_some() {
            let whole = (!self.analysis.phases.is_empty())
                .then(|| format!(" in the whole {}", self.analysis.phase_name));
            self.screen.heading(&format!("Kernels{}", whole.unwrap_or_default()));
            self.kernel_table();
            if self.analysis.kernels().take(self.top).any(|row| self.analysis.short_name(row) != row.name) {
                self.screen.paragraph(Tone::Faint, 2, "Full names are in the formats html, csv and json.");
            }
        }
    }

    fn kernel_table(&mut self) {
        let analysis = self.analysis;
        let lines = analysis.kernel_rows().take(self.top).map(|(at, row)| {
            let cells = self
                .time_cells(
                    analysis,
                    Some(row),
                    row.device.map_or(0, |device| device.total_ns),
                    row.host.total_ns,
                )
                .chain([
                    marked(
                        analysis.is_estimate(&Subject::Row(at)),
                        percent(analysis.share(analysis.mean(row.work_ns()))),
                    ),
                    count(analysis.mean(row.calls())),
                    analysis.work_time(&Subject::Row(at), ratio(row.work_ns() as f64, row.calls() as f64)),
                ]);
            (row, cells.collect(), 0, analysis.row_location(at))
        });
        let columns = [(&*format!("of {}", analysis.phase_name), 0), ("calls", 2), ("per call", 4)];
        self.frame_table(&columns, "kernel", lines.collect()).draw(self.screen);
        self.screen.more(analysis.kernels().count(), self.top);
    }

    /// Writes the heaviest nodes. Their slowest rank counts, so that what only one rank does still shows.
    pub fn call_tree(&mut self) {
        let (analysis, tree) = (self.analysis, &self.analysis.tree);
        let device_ns = |index: NodeIndex| tree.subtree(Some(index)).device_ns;
        let weight = |index: NodeIndex| {
            analysis.profile.spread(&tree.node(index).host).max_ns.max(analysis.mean(device_ns(index)) as u64)
        };
        let is_listed = |index: &NodeIndex| match tree.node(*index).kind {
            FrameType::Region => true,
            FrameType::Fence | FrameType::Mpi => !analysis.is_enclosed[*index as usize],
            _ => !analysis.profile.source.is_flat(),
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
            children.sort_by_cached_key(|&index| Reverse((device_ns(index), tree.node(index).host.total_ns)));
            children
        };
        let lines =
            preorder(shown_below(None), |&index| shown_below(Some(index))).map(|(index, depth, _)| {
                let (node, device_ns) = (tree.node(index), device_ns(index));
                let share = percent(analysis.share(analysis.mean(if device_ns > 0 {
                    device_ns
                } else {
                    node.host.total_ns
                })));
                let cells = self.time_cells(analysis, Some(node), device_ns, node.host.total_ns);
                // Only regions get a location here, since the other kinds have tables of their own.
                let location = analysis.stack_location(
                    analysis.stacks[index as usize].filter(|_| node.kind == FrameType::Region),
                );
                (node, cells.chain([share, count(analysis.mean(node.calls()))]).collect(), depth, location)
            });
        let table = self.frame_table(
            &[(&format!("of {}", analysis.phase_name), 2), ("calls", 2)],
            "frame",
            lines.collect(),
        );
        self.screen.heading(if analysis.profile.source.is_flat() { "Regions" } else { "Call tree" });
        table.draw(self.screen);
        self.screen.more(analysis.nodes().map(|(index, _)| index).filter(is_listed).count(), shown);
    }

    pub fn sections(&mut self) {
        let mut sections: Vec<_> = self.analysis.profile.sections.iter().collect();
        if sections.is_empty() {
            return;
        }
        sections.sort_by_cached_key(|section| Reverse(section.host.total_ns));
        let columns = [(self.time_title(), 0), ("calls", 2)];
        let mut table = Table::new(columns.into_iter().chain(self.rank_columns()), "section");
        for Section { name, host, .. } in sections.iter().take(self.top) {
            let cells = [time(self.analysis.mean(host.total_ns)), count(self.analysis.mean(host.calls))];
            table.add(cells.into_iter().chain(self.rank_cells(host)), name);
        }
        self.screen.heading("Sections");
        table.draw(self.screen);
        self.screen.more(sections.len(), self.top);
    }

    pub fn memory(&mut self) {
        let (analysis, profile) = (self.analysis, self.analysis.profile);
        let on_rank = |rank| if analysis.has_ranks() { format!(" on rank {rank}") } else { String::new() };
        for space in profile.spaces.iter().filter(|space| space.peak.bytes > 0) {
            let at =
                (!profile.source.is_stack()).then(|| format!(" after {}", time(space.peak_at_ns as f64)));
            let (peak, at) = (space.peak.bytes as f64, at.unwrap_or_default());
            let (name, rank) = (&space.name, on_rank(space.peak.rank));
            self.screen.heading(&format!("Memory in {name}: peak {}{at}{rank}", size(peak)));
            let mut table = Table::new([("size", 0), ("of peak", 1), ("count", 2)], "alive at the peak");
            for alive in space.alive.iter().take(self.top) {
                let bytes = alive.bytes as f64 * alive.count as f64;
                let location =
                    alive.node.map(|node| format!(", in {}", analysis.short_name(analysis.tree.node(node))));
                let cells = [size(bytes), percent(bytes / peak), count(alive.count as f64)];
                table.add(cells, &format!("{}{}", alive.label, location.unwrap_or_default())).note =
                    profile.site_of(alive).and_then(|site| analysis.allocation_location(site));
            }
            table.draw(self.screen);
            self.screen.more(space.alive.len(), self.top);
        }
        if let Peak { bytes: bytes @ 1.., rank } = profile.process_peak {
            self.screen.heading(&format!("Resident memory: peak {}{}", size(bytes as f64), on_rank(rank)));
        }
    }

    pub fn groups(&mut self, title: &str, kind: FrameType) {
        let (analysis, groups, are_copies) =
            (self.analysis, self.analysis.groups(kind), kind == FrameType::Copy);
        if groups.is_empty() {
            return;
        }
        let bytes = |bytes| if analysis.profile.source.is_stack() { "unknown".into() } else { size(bytes) };
        let has_host_column = are_copies && self.analysis.has_device_times();
        let columns =
            [(self.time_title(), 0), ("calls", 1)].into_iter().chain(has_host_column.then_some(("host", 2)));
        let mut table = Table::new(columns.chain(are_copies.then_some(("size", 1))), "");
        for group in groups.iter().take(self.top) {
            let members = group.members.iter().take(self.top.div_ceil(4)).map(|&(node, amount)| {
                let location = analysis.row_location(analysis.row_of[node as usize]);
                (1, analysis.short_name(analysis.tree.node(node)), amount, location)
            });
            for (indent, name, amount, location) in
                [(0, group.title.clone(), group.sum, None)].into_iter().chain(members)
            {
                let cells = [time(amount.time), count(amount.calls)]
                    .into_iter()
                    .chain(has_host_column.then(|| time(amount.host)));
                let line = table.add(cells.chain(are_copies.then(|| bytes(amount.bytes))), &name);
                line.note = location;
                (line.indent, line.tone) = (indent, if indent == 0 { Tone::Plain } else { Tone::Faint });
            }
        }
        self.screen.heading(title);
        table.draw(self.screen);
    }

    pub fn mpi(&mut self) {
        let analysis = self.analysis;
        let rows: Vec<_> =
            analysis.rows.iter().enumerate().filter(|(_, row)| row.kind == FrameType::Mpi).collect();
        let lines = rows.iter().take(self.top.div_ceil(2)).map(|&(at, row)| {
            let share = percent(analysis.share(analysis.mean(row.host.total_ns)));
            let cells = self
                .time_cells(analysis, None, 0, row.host.total_ns)
                .chain([share, count(analysis.mean(row.calls()))]);
            (row, cells.collect(), 0, analysis.subject_note(&Subject::Row(at)))
        });
        let table = self.frame_table(
            &[(&format!("of {}", analysis.phase_name), 0), ("calls", 2)],
            "call",
            lines.collect(),
        );
        if !rows.is_empty() {
            self.screen.heading("MPI calls");
            table.draw(self.screen);
            self.screen.more(rows.len(), self.top.div_ceil(2));
        }
    }
}
