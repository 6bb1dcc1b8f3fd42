//! A comparison as a document.

use super::answer::bounds;
use super::change::{Change, Verdict, signed};
use super::exact::{Amounts, CountComparison, cause_of_peak};
use super::side::{all_turns, runs_in_each};
use super::slots::have_all_kernels;
use super::verdict::{Comparison, Origin};
use crate::analysis::Analysis;
use crate::draw::document::{Block, Document, ESTIMATE_NOTE};
use crate::draw::terminal::{Table, Tone};
use crate::units::{count, counted, size};
use kokkoscope_profile::Source;

impl Comparison<'_> {
    /// Each table has the `top` largest changes, and every regression.
    pub fn document(&self, top: usize) -> Document {
        let (rows, counts, mut body) = (&self.rows, CountComparison::all(&self.sides), self.preamble());
        if have_all_kernels(&self.sides) {
            body.push(Block::Flame(self.flame()));
        }
        let with = |present: [bool; 2]| {
            rows.kernels
                .iter()
                .filter(|it| it.samples.each_ref().map(|runs| !runs.is_empty()) == present)
                .collect()
        };
        let tables: [(_, Vec<&Change>); 7] = [
            ("Totals", rows.totals.iter().collect()),
            ("Kernels and copies", with([true, true])),
            ("New", with([false, true])),
            ("Vanished", with([true, false])),
            (
                if self.is_on_gpu() { "Regions, on the host" } else { "Regions" },
                rows.regions.iter().collect(),
            ),
            ("Gaps and MPI calls", rows.between.iter().filter(|it| it.is_large()).collect()),
            ("Peak memory", rows.memory.iter().collect()),
        ];
        let filled = tables.into_iter().filter(|table| !table.1.is_empty());
        body.extend(filled.map(|(title, changes)| self.table(title, &changes, top)));
        body.extend(exact_changes(&counts, top));
        Document { title: "Kokkoscope comparison", answer: self.answer(&counts), body }
    }

    fn preamble(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for ((which, side), origin) in ["Old", "New"].into_iter().zip(&self.sides).zip(&self.origins) {
            let (run, runs) = (side.main(), side.turns.len());
            let runs = if runs > 1 { format!(", {runs} runs") } else { String::new() };
            let title =
                format!("{which}: {}{runs} (timing method: {})", run.title(), run.profile.describe_timing());
            blocks.push(Block::Paragraph(Tone::Strong, title));
            let Origin { command, path } = origin.clone();
            // The title has only the program's name, which two builds share.
            let program =
                Some(run.profile.run.program.clone()).filter(|it| path.is_some() && it != run.program());
            let known = [("Command", command), ("Read from", path), ("Program", program)];
            blocks.extend(known.into_iter().filter_map(|(title, text)| Some(Block::Code(title, text?))));
            blocks.extend([run.contention(), run.brief_remarks()].concat().into_iter().map(Block::Remark));
            if let runs @ 2.. = side.typical.runs.len() {
                blocks.push(Block::Remark(format!(
                    "The command makes {runs} Kokkos runs. Times and counts are their sums, and the loop is that of {}.",
                    run.program()
                )));
            }
        }
        let [old, new] = &self.sides;
        blocks.extend(new.main().notices().into_iter().map(Block::Remark));
        let is_apart = self.has_repeats() && !self.by_turns;
        let timings = [old, new].map(|side| &side.main().profile.timing);
        let may_be_sums = |one: &Analysis<'_>, other: &Analysis<'_>| {
            one.profile.source == Source::Timer && !one.has_ranks() && other.has_ranks()
        };
        let has_command_time =
            |is_known: bool| all_turns(&self.sides).any(|it| it.command_ns.is_some() == is_known);
        let notes = [
            (
                has_command_time(false) && (has_command_time(true) || self.has_repeats()),
                Tone::Faint,
                "Time before and after Kokkos is not compared: that needs the .elapsed files of `compare` or \
                 `run --repeat` on both sides.",
            ),
            (
                runs_in_each(all_turns(&self.sides)).is_none(),
                Tone::Warning,
                "The number of Kokkos runs differs, so they are compared only as sums.",
            ),
            (
                timings[0] != timings[1] && timings.iter().all(|it| !it.is_empty()),
                Tone::Warning,
                "The runs were timed by different methods, which alone changes kernel times.",
            ),
            (
                old.main().has_ranks() || new.main().has_ranks(),
                Tone::Faint,
                "Times and counts are means per rank.",
            ),
            (
                may_be_sums(old.main(), new.main()) || may_be_sums(new.main(), old.main()),
                Tone::Warning,
                "If the timer's output is that of kp_reader or kp_json_writer, it holds sums over the ranks, \
                 which cannot be compared with means. Give both sides to that program, or compare the .dat files.",
            ),
            (self.rows.times().any(|it| it.is_estimate.contains(&true)), Tone::Faint, ESTIMATE_NOTE),
            (self.has_repeats(), Tone::Faint, "All intervals together hold with 95% confidence."),
            (
                is_apart,
                Tone::Faint,
                "The sides did not run in turn, so a change in the machine counts as one in the program.",
            ),
            (
                is_apart && old.turns.len().min(new.turns.len()) == 1,
                Tone::Faint,
                "The single run is taken to vary as the others do.",
            ),
        ];
        blocks.extend(
            notes.into_iter().filter(|it| it.0).map(|(_, tone, text)| Block::Paragraph(tone, text.into())),
        );
        blocks
    }

    fn table(&self, title: &str, changes: &[&Change], top: usize) -> Block {
        let has_intervals = changes.iter().any(|change| change.interval.is_some());
        let of_noise = [("interval", 0), ("verdict", 1)].into_iter().filter(|_| has_intervals);
        let columns = [("old", 2), ("new", 2), ("change", 3), ("", 0)]
            .into_iter()
            .chain(of_noise)
            .chain([("calls", 4)]);
        let mut table = Table::new(columns, "");
        // Beside rows with a verdict, those that are too short for one are clutter.
        let is_clutter = |change: &Change| has_intervals && !change.is_large();
        let candidates = changes.iter().filter(|change| !is_clutter(change)).enumerate();
        for (_, change) in candidates.filter(|&(position, change)| position < top || self.fails(change)) {
            let verdict = self.verdict_of(change);
            let mut cells = self.cells(change);
            if has_intervals {
                let interval = change.interval.map(bounds).unwrap_or_default();
                cells.splice(4..4, [interval, verdict.map_or("", Verdict::words).into()]);
            }
            let is_real = verdict.is_none() || self.has_changed(change);
            let line = table.add(cells, &change.short_name);
            line.tone = match change.delta() {
                _ if self.fails(change) => Tone::Bad,
                _ if !change.matters() || !is_real => Tone::Plain,
                ..0.0 => Tone::Good,
                _ => Tone::Warning,
            };
            line.note = match change.kind {
                "space" if change.delta() != 0.0 => {
                    cause_of_peak(&self.sides, &change.name, change.delta() > 0.0)
                }
                _ if line.tone == Tone::Plain => None,
                _ => self.location(change),
            };
        }
        let hidden = changes.len() - table.lines.len();
        Block::Table(title.into(), table, hidden)
    }

    fn cells(&self, change: &Change) -> Vec<String> {
        let [old, new] = change.value_texts();
        let percent = format!("{}{}", if self.fails(change) { "! " } else { "" }, change.percent_text());
        let calls = match change.calls.map(count) {
            _ if change.calls == [0.0; 2] => String::new(),
            [old, new] if old != new && change.percent().is_some() => format!("{old} → {new}"),
            _ => count(change.calls[0].max(change.calls[1])),
        };
        let [delta, percent] =
            if change.is_untimed.contains(&true) { <_>::default() } else { [change.delta_text(), percent] };
        vec![old, new, delta, percent, calls]
    }
}

fn exact_changes(counts: &[CountComparison], top: usize) -> Vec<Block> {
    let has_steps = counts.iter().any(|comparison| comparison.amounts.per_step.is_some());
    let columns = [("per step", 0), ("in the run", u8::from(has_steps))];
    let (mut table, mut hidden) = (Table::new(columns.into_iter().skip(usize::from(!has_steps)), ""), 0);
    for CountComparison { quantity, amounts, changes, .. } in counts {
        let cells = |amounts: &Amounts| {
            let pair = |amounts: [f64; 2]| match amounts.map(|amount| quantity.show(amount)) {
                [old, new] if old != new => format!("{old} → {new}"),
                [old, _] if quantity.is_size() && (amounts[1] - amounts[0]).abs() >= 1.0 => {
                    format!("{old}, {}", signed(amounts[1] - amounts[0], size))
                }
                [old, _] => old,
            };
            Vec::from_iter(amounts.per_step.into_iter().chain([amounts.total]).map(pair))
        };
        table.add(cells(amounts), quantity.title()).tone =
            if changes.is_empty() { Tone::Plain } else { Tone::Strong };
        for row in changes.iter().take(top.div_ceil(4)) {
            let line = table.add(cells(&row.amounts), &row.short_name);
            (line.indent, line.note) = (1, row.location.clone());
            line.tone = if row.amounts.total[1] > row.amounts.total[0] { Tone::Warning } else { Tone::Good };
        }
        hidden += changes.len().saturating_sub(top.div_ceil(4));
    }
    let varying: usize = counts.iter().map(|comparison| comparison.varying_rows).sum();
    let note = format!(
        "The program itself varies from run to run in {}. Only a change beyond that is listed.",
        counted(varying as f64, "count")
    );
    let table = (!counts.is_empty()).then(|| Block::Table("Exact counts".into(), table, hidden));
    table.into_iter().chain((varying > 0).then_some(Block::Paragraph(Tone::Faint, note))).collect()
}
