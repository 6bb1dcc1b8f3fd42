//! A study of scaling as a document, and for scripts.

use super::point::{LossCause, Point};
use super::study::Scaling;
use crate::draw::document::{Block, Document, ESTIMATE_NOTE};
use crate::draw::terminal::{Table, Tone};
use crate::facts::order::sort_descending;
use crate::units::{count, counted, marked, percent, ratio, time};
use kokkoscope_common::text::printable;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const ROWS_PLOTTED: usize = 4;
/// A row is listed if it takes this share of the largest run.
const LEAST_SHARE: f64 = 0.01;

type Key = (LossCause, String);

fn is_estimate(point: &Point<'_>, key: &Key) -> bool {
    point.rows.get(key).is_some_and(|row| point.part.is_estimate(&row.subject))
}

impl<'a> Scaling<'a> {
    /// Lists the rows that are longest in the largest run, the longest first.
    fn top_rows(&self, top: usize) -> Vec<&Key> {
        let point = self.largest();
        let mut keys: Vec<_> =
            point.rows.keys().filter(|key| point.ns_of(key) >= LEAST_SHARE * point.ns()).collect();
        sort_descending(&mut keys, |it| point.ns_of(it));
        keys.truncate(top);
        keys
    }

    /// Lists the rows of any size that are too short in the largest run for a table.
    fn short_rows(&self) -> BTreeSet<&Key> {
        let rows = self.points.iter().flat_map(|point| &point.rows).filter(|(_, row)| row.ns > 0.0);
        let largest = self.largest();
        rows.map(|(key, _)| key).filter(|key| largest.ns_of(key) < LEAST_SHARE * largest.ns()).collect()
    }

    fn note_on_short_rows(&self) -> Option<Block> {
        let keys = self.short_rows();
        let [before, now] = [self.smallest(), self.largest()].map(|point| {
            let ns = keys.iter().map(|key| point.ns_of(key)).fold(0.0, |sum, ns| sum + ns);
            format!(
                "{} on {}",
                marked(keys.iter().any(|key| is_estimate(point, key)), time(ns)),
                point.size()
            )
        });
        let (rows, least) = (counted(keys.len() as f64, "row"), 100.0 * LEAST_SHARE);
        let text =
            format!("Not listed: {rows} under {least}% of the largest run, in all {before} and {now}.");
        (!keys.is_empty()).then_some(Block::Paragraph(Tone::Faint, text))
    }

    fn has_estimates(&self) -> bool {
        self.points.iter().any(|point| point.part.profile.is_sampled())
    }

    fn whole(&self) -> &'static str {
        if self.smallest().part.phase_name == "loop" { "the loop" } else { "the whole run" }
    }

    pub fn document(&self, top: usize) -> Document {
        let kind = if self.is_weak { "Weak" } else { "Strong" };
        let title = format!("{kind} scaling of {}, in {}", self.smallest().run.program(), self.whole());
        let mut body = vec![Block::Paragraph(Tone::Strong, title)];
        body.extend(self.warnings().into_iter().map(Block::Remark));
        body.extend(self.has_estimates().then(|| Block::Paragraph(Tone::Faint, ESTIMATE_NOTE.into())));
        body.extend([self.curves(top), self.sizes(), self.losses(), self.rows(top)]);
        body.extend(self.note_on_short_rows());
        Document { title: "Kokkoscope scaling", answer: self.answer(), body }
    }

    fn warnings(&self) -> Vec<String> {
        let of_point = |it: &Point<'a>| {
            Vec::from_iter(
                [it.run.contention(), it.run.warnings()]
                    .concat()
                    .iter()
                    .map(|text| format!("{}: {text}", it.size())),
            )
        };
        let mut warnings: Vec<_> = self.points.iter().flat_map(of_point).collect();
        let steps: Vec<_> = self.points.iter().filter_map(|it| Some(it.run.steady_loop()?.steps)).collect();
        if steps.len() == self.points.len()
            && steps.iter().any(|it| it.abs_diff(steps[0]) > 1 + steps[0] / 50)
        {
            let counted = |it: &Point<'a>| {
                it.run.steady_loop().map(|steady| {
                    format!("{} calls of `{}`", count(steady.steps as f64), it.run.marker(&steady.marker))
                })
            };
            let steps = Vec::from_iter(self.points.iter().filter_map(counted)).join("; ");
            warnings.push(format!(
                "The loops differ in their steps ({steps}), and their times are compared as they are."
            ));
        }
        // The peaks are per rank. A problem that grows with the ranks leaves each with as much as before.
        let memory = |it: &Point<'a>| {
            it.run.profile.spaces.iter().map(|space| space.peak.bytes as f64).sum::<f64>() * it.ranks as f64
        };
        let (growth, largest) = (ratio(memory(self.largest()), memory(self.smallest())), self.largest());
        if !self.is_weak && growth >= 0.9 * self.growth(largest) && growth > 1.5 {
            warnings.push(format!(
                "The largest run has {growth:.1} times the memory. If its problem is larger, add --weak."
            ));
        }
        warnings
    }

    fn sizes(&self) -> Block {
        let mut table = Table::new([("time", 0), ("speed-up", 0), ("ideal", 1), ("efficiency", 0)], "");
        for point in &self.points {
            let [speed_up, ideal] =
                [self.speed_up(point, Point::ns), self.growth(point)].map(|it| format!("{it:.2}"));
            table.add(
                [time(point.ns()), speed_up, ideal, percent(self.efficiency(point, Point::ns))],
                &point.size(),
            );
        }
        Block::Table("Speed-up and efficiency".into(), table, 0)
    }

    fn losses(&self) -> Block {
        let mut table = Table::new(LossCause::ALL.map(|cause| (cause.title(), 0)), "");
        for point in &self.points[1..] {
            let share = |cause| ratio(self.lost(point, |it| it.time_of(cause)), point.ns());
            let cell = |cause| {
                // On a GPU, the gaps count for what the kernels and copies leave.
                let is_of_gpu = matches!(cause, LossCause::Kernels | LossCause::Copies | LossCause::Gaps);
                match share(cause) {
                    share if share.abs() < 5e-4 => "-".into(),
                    share => marked(is_of_gpu && self.has_estimates(), percent(share)),
                }
            };
            table.add(LossCause::ALL.map(cell), &point.size());
        }
        Block::Table("Time lost, as a share of the time".into(), table, 0)
    }

    fn rows(&self, top: usize) -> Block {
        let (point, keys) = (self.largest(), self.top_rows(usize::MAX));
        let mut table =
            Table::new([("before", 2), ("time", 0), ("speed-up", 0), ("efficiency", 0), ("kind", 1)], "");
        for key in keys.iter().take(top) {
            let (ns, (kind, name, location)) =
                (|it: &Point<'a>| it.ns_of(key), point.part.describe(&point.rows[*key].subject));
            let [was_estimate, is_estimate] = [self.smallest(), point].map(|it| is_estimate(it, key));
            let [before, speed_up, efficiency] = match ns(self.smallest()) {
                0.0 => ["-".into(), "-".into(), "-".into()],
                before => [
                    marked(was_estimate, time(before)),
                    marked(was_estimate || is_estimate, format!("{:.2}", self.speed_up(point, ns))),
                    marked(was_estimate || is_estimate, percent(self.efficiency(point, ns))),
                ],
            };
            let now = marked(is_estimate, time(ns(point)));
            table.add([before, now, speed_up, efficiency, kind.into()], &name).note = location;
        }
        let title = format!("Top rows, from {} to {}", self.smallest().size(), point.size());
        Block::Table(title, table, keys.len().saturating_sub(top))
    }

    fn series(&self, name: &str, ns: impl Fn(&Point<'a>) -> f64) -> Value {
        let each = |of: &dyn Fn(&Point<'a>) -> f64| {
            let is_known = |point: &Point<'a>| ns(point) > 0.0 && ns(self.smallest()) > 0.0;
            Vec::from_iter(self.points.iter().map(|point| is_known(point).then(|| of(point))))
        };
        json!({
            "name": name,
            "ns": Vec::from_iter(self.points.iter().map(&ns)),
            "speed_up": each(&|point| self.speed_up(point, &ns)),
            "efficiency": each(&|point| self.efficiency(point, &ns)),
        })
    }

    fn curves(&self, top: usize) -> Block {
        let rows =
            self.top_rows(top).into_iter().filter(|key| self.smallest().ns_of(key) > 0.0).take(ROWS_PLOTTED);
        let rows = rows.map(|key| {
            let mut series = self.series(&printable(&key.1), |it| it.ns_of(key));
            series["isEstimate"] = self.points.iter().any(|point| is_estimate(point, key)).into();
            series
        });
        let series: Vec<_> = [self.series(self.whole(), Point::ns)].into_iter().chain(rows).collect();
        let sizes = self.points.iter().map(|it| json!({ "name": it.size(), "workers": it.workers() }));
        let (plotted, all) = (series.len() - 1, self.top_rows(usize::MAX).len() + self.short_rows().len());
        let left_out = (plotted < all).then(|| {
            format!(
                "Plotted: {plotted} of {}, the longest in the largest run that the smallest has too.",
                counted(all as f64, "row")
            )
        });
        Block::Curves(json!({ "sizes": Vec::from_iter(sizes), "series": series, "leftOut": left_out }))
    }

    pub fn json(&self) -> Value {
        let size = |point: &Point<'a>| {
            let lost = LossCause::ALL.map(|cause| (cause, self.lost(point, |it| it.time_of(cause))));
            json!({ "ranks": point.ranks, "threads": point.threads, "lost_ns": BTreeMap::from(lost) })
        };
        let rows = self.top_rows(usize::MAX).into_iter().map(|key| self.series(&key.1, |it| it.ns_of(key)));
        let limiter = self
            .limiter()
            .map(|(cause, _)| json!({ "cause": cause, "row": self.culprit(cause).map(|it| it.0) }));
        json!({
            "format": "kokkoscope-scaling",
            "version": 1,
            "kind": if self.is_weak { "weak" } else { "strong" },
            "sizes": Vec::from_iter(self.points.iter().map(size)),
            "total": self.series(self.whole(), Point::ns),
            "rows": Vec::from_iter(rows),
            "rows_left_out": self.short_rows().len(),
            "limiter": limiter,
            "warnings": self.warnings(),
        })
    }
}
