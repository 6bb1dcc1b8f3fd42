//! What a report leads with: the loop, and what costs most in it and around it.

use super::writer::TextReport;
use crate::analysis::Analysis;
use crate::analysis::costs::{Cost, Subject};
use crate::draw::terminal::{Table, Tone};
use crate::facts::order::sort_key;
use crate::units::{count, marked, percent, ratio, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::HostTime;

/// A phase that is a smaller share of the run gets no table.
const LEAST_PHASE: f64 = 0.01;

impl TextReport<'_> {
    pub fn header(&mut self) {
        let (analysis, part) = (self.analysis, self.analysis.loop_or_whole());
        if analysis.has_times() {
            let mean = if analysis.has_ranks() { " (times and counts are means per rank)" } else { "" };
            let (title, timing) = (analysis.title(), analysis.profile.describe_timing());
            self.screen.paragraph(Tone::Strong, 0, &format!("{title}: {}{mean}", time(analysis.host.wall)));
            for remark in analysis.remarks_on_placement() {
                self.screen.paragraph(Tone::Warning, 0, &remark);
            }
            self.loop_lines();
            let inside = if analysis.phases.is_empty() { "" } else { " in the loop" };
            self.screen.paragraph(Tone::Plain, 0, &format!("Host time{inside}: {}", host_time(part)));
            if let Some(line) = part.gpu_use() {
                self.screen.paragraph(Tone::Plain, 0, &line);
            }
            for line in
                [analysis].into_iter().chain(analysis.phases.first()).flat_map(Analysis::metric_totals)
            {
                self.screen.paragraph(Tone::Plain, 0, &line);
            }
            if let Some(line) = analysis.use_of_cores().filter(|_| self.top > 0) {
                self.screen.paragraph(Tone::Plain, 0, &line);
            }
            let marks = if analysis.profile.is_sampled() {
                ". ~ marks an estimate, and ± is its 95% interval"
            } else {
                ""
            };
            self.screen.paragraph(Tone::Faint, 0, &format!("Timing method: {timing}{marks}"));
        }
        if let Some(traffic) = analysis.traffic_in_words() {
            self.screen.paragraph(Tone::Strong, 0, &format!("{}: traffic on the fake GPU", analysis.title()));
            self.screen.paragraph(Tone::Plain, 0, &traffic);
        }
        for warning in analysis.warnings() {
            self.screen.paragraph(Tone::Bad, 0, &warning);
        }
        for notice in analysis.notices() {
            self.screen.paragraph(Tone::Warning, 0, &notice);
        }
    }

    fn loop_lines(&mut self) {
        let analysis = self.analysis;
        if analysis.steady_loop().is_none() && analysis.profile.has_history() {
            self.screen.paragraph(Tone::Plain, 0, &format!("No loop: {}.", analysis.profile.why_no_loop()));
        }
        for (part, steady) in analysis.loops().filter_map(|part| Some((part, part.steady_loop()?))) {
            let (ns, steps) = (part.host.wall, steady.steps as f64);
            let (title, rest) = if part.is_other_loop() {
                (capitalized(&part.phase_name), format!(", from {}", time(steady.from_ns as f64)))
            } else {
                let around = analysis.phases.iter().skip(1).filter(|it| !it.is_other_loop());
                let around = around
                    .enumerate()
                    .filter(|(at, it)| *at < 2 || analysis.share(it.host.wall) >= LEAST_PHASE);
                (
                    "Loop".into(),
                    around.map(|(_, it)| format!(", {} {}", it.phase_name, time(it.host.wall))).collect(),
                )
            };
            let line =
                format!("{title}: {} steps of {} = {}{rest}", count(steps), time(ns / steps), time(ns));
            self.screen.paragraph(Tone::Strong, 0, &line);
            self.screen.paragraph(Tone::Faint, 2, &analysis.what_was_counted(steady));
        }
    }

    /// Writes the top costs of the loop and the phases around it, or else of the whole.
    pub fn phases(&mut self) {
        let analysis = self.analysis;
        if !analysis.profile.has_history() {
            return;
        }
        self.screen.heading(&format!("Top costs in the {}", analysis.loop_or_whole().phase_name));
        if let Some(steady) = analysis.steady_loop() {
            let (from, to) = (time(steady.from_ns as f64), time(steady.to_ns as f64));
            self.screen.paragraph(Tone::Faint, 2, &format!("From {from} to {to}."));
        }
        self.cost_table(analysis.loop_or_whole(), self.top.div_ceil(2));
        for phase in analysis.phases.iter().skip(1).filter(|it| analysis.share(it.host.wall) >= LEAST_PHASE) {
            self.screen.heading(&format!("Top costs in the {}: {}", phase.phase_name, time(phase.host.wall)));
            self.cost_table(phase, self.top.div_ceil(if phase.is_other_loop() { 4 } else { 7 }));
        }
    }

    pub fn cost_table(&mut self, part: &Analysis<'_>, most: usize) {
        let (costs, of_whole) = (part.costs(), format!("of {}", part.phase_name));
        let columns = [(of_whole.as_str(), 0), ("calls", 2), ("per call", 4), ("kind", 1)];
        let mut table = Table::new(self.time_columns().into_iter().chain(columns), "name");
        for cost @ Cost { subject, calls, host_ns, device_ns } in costs.iter().take(most) {
            let (kind, name, location) = part.describe(subject);
            let row = if let Subject::Row(at) = *subject { part.rows.get(at) } else { None };
            let mark = |figure| marked(*device_ns > 0 && part.profile.is_sampled(), figure);
            let cells = self.time_cells(part, row, *device_ns, *host_ns).chain([
                mark(percent(part.share(part.mean(cost.ns())))),
                count(part.mean(*calls)),
                mark(time(ratio(cost.ns() as f64, *calls as f64))),
                kind.into(),
            ]);
            table.add(cells, &name).note = location;
        }
        table.draw(self.screen);
        if let Some(rest) = costs.get(most..).filter(|rest| !rest.is_empty()) {
            let share = percent(part.share(rest.iter().map(|cost| part.mean(cost.ns())).sum()));
            self.screen.fitted(
                Tone::Faint,
                2,
                &format!("... and {} more, together {share}", count(rest.len() as f64)),
            );
        }
    }

    /// Writes where each rank's time goes. Of many ranks, it shows those with the least and the most time in
    /// MPI.
    pub fn ranks(&mut self) {
        let mut ranks: Vec<_> = self.analysis.report.ranks.iter().collect();
        let all = ranks.len();
        if all < 2 {
            return;
        }
        if all > self.top {
            ranks.sort_by_cached_key(|it| sort_key(it.host.mpi));
            ranks.drain(self.top.div_ceil(2)..all - self.top / 2);
        }
        let columns = [("time", 3), ("kernels", 0), ("copies", 2), ("fences", 2), ("MPI", 0), ("outside", 1)];
        let mut table = Table::new(columns, "rank");
        for rank in ranks {
            let HostTime { wall, kernels, copies, fences, mpi, outside, .. } = rank.host;
            table.add([wall, kernels, copies, fences, mpi, outside].map(time), &rank.rank.to_string());
        }
        self.screen
            .heading(&format!("Host time of each rank in the {}", self.analysis.loop_or_whole().phase_name));
        table.draw(self.screen);
        self.screen.more(all, self.top);
    }
}

fn capitalized(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}

fn host_time(part: &Analysis<'_>) -> String {
    let (host, has_gaps) = (part.host, !part.profile.gaps.is_empty());
    let kernels = if part.has_device_times() { "launches and host kernels" } else { "kernels" };
    let (kernels, rest) = match part.profile.held_back_by.is_empty() {
        true => (kernels.into(), if has_gaps { "other" } else { "outside Kokkos" }),
        false => (format!("{kernels} that passed"), "held-back kernels and all else"),
    };
    if !part.profile.source.is_recorder() {
        let known =
            |kind, ns| if part.profile.records(kind) { percent(part.share(ns)) } else { "unknown".into() };
        let (share, copies) = (known(FrameType::For, host.kernels), known(FrameType::Copy, host.copies));
        return format!("{kernels} {share}, copies {copies}, fences unknown");
    }
    let waiting = (!part.waiting().is_empty())
        .then(|| format!(" (~{} waiting)", percent(part.share(part.all_waiting().ns))));
    let unnamed = host.outside - host.gaps;
    let parts = [
        (kernels.as_str(), host.kernels, true),
        ("copies", host.copies, true),
        ("fences", host.fences, true),
        ("MPI", host.mpi, host.mpi > 0.0),
        ("gaps", host.gaps, has_gaps),
        (rest, unnamed, !has_gaps || part.share(unnamed) >= 0.005),
    ];
    let shown = parts.iter().filter(|it| it.2).map(|(what, ns, _)| {
        format!(
            "{what} {}{}",
            percent(part.share(*ns)),
            waiting.as_deref().filter(|_| *what == "MPI").unwrap_or_default()
        )
    });
    Vec::from_iter(shown).join(", ")
}
