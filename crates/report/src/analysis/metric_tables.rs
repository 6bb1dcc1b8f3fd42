//! The metrics that a profile wants shown together, as tables that every format can draw.

use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::locations::UserLocation;
use crate::facts::order::sort_descending;
use crate::units::{count, in_unit, marked, percent, ratio};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{Combine, Layout, Metric, Unit};
use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) struct MetricTable<'a> {
    pub title: String,
    /// A table of parts has each part's share here.
    pub summary: Option<String>,
    pub columns: Vec<String>,
    /// The heaviest line is first.
    pub lines: Vec<MetricLine<'a>>,
}

pub(crate) struct MetricLine<'a> {
    pub subject: Subject<'a>,
    /// A line that is about one location within its subject has a name and a note of its own.
    pub detail: Option<LineDetail>,
    /// Each cell has the number that it sorts by, and its text.
    pub cells: Vec<(f64, String)>,
}

pub(crate) struct LineDetail {
    pub name: String,
    pub note: String,
    pub location: Option<Rc<UserLocation>>,
}

impl<'a> Analysis<'a> {
    /// Groups the metrics of a layout by their title. Each group is in the order that the profile gives it.
    fn metric_groups(&self, layout: Layout) -> BTreeMap<String, Vec<&'a Metric>> {
        let mut grouped: Vec<_> =
            self.profile.metrics.iter().filter_map(|it| Some((it.group.as_ref()?, it))).collect();
        grouped.sort_by_cached_key(|(group, _)| group.position);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (group, metric) in grouped.into_iter().filter(|(group, _)| group.layout == layout) {
            groups.entry(printable(&group.title).into_owned()).or_default().push(metric);
        }
        groups.retain(|_, metrics| metrics.iter().any(|metric| metric.total > 0));
        groups
    }

    /// Sampling scales up the GPU's times and bytes. It reads the energy throughout, and takes a launch's shape as
    /// seen.
    fn is_estimated(&self, metric: &Metric) -> bool {
        let is_scaled = match metric.unit {
            Unit::Nanoseconds | Unit::BytesPerSecond => true,
            Unit::Bytes => metric.over_calls == Combine::Sum,
            _ => false,
        };
        self.profile.is_sampled() && metric.name.starts_with("gpu_") && is_scaled
            || metric.name.starts_with("traffic_")
    }

    fn metric_cell(&self, metric: &Metric, value: u64) -> (f64, String) {
        let value = self.per_rank(metric, value);
        (value, marked(self.is_estimated(metric), in_unit(metric.unit, value)))
    }

    /// Returns lines such as `GPU in the loop: energy 20 J, mean power 300 W`.
    pub(crate) fn metric_totals(&self) -> Vec<String> {
        let figure = |it: &&Metric| format!("{} {}", printable(&it.title), self.metric_cell(it, it.total).1);
        let line = |(title, metrics): (_, Vec<_>)| {
            format!(
                "{title} in the {}: {}",
                self.phase_name,
                Vec::from_iter(metrics.iter().map(figure)).join(", ")
            )
        };
        self.metric_groups(Layout::Totals).into_iter().map(line).collect()
    }

    /// Makes each table only when it is taken, since that of traffic has to look up lines in the binaries.
    pub(crate) fn metric_tables(&self, layout: Layout) -> impl Iterator<Item = MetricTable<'a>> {
        let table = if layout == Layout::Parts { Self::table_of_parts } else { Self::table_of_columns };
        let groups = self.metric_groups(layout).into_iter();
        let of_lines = std::iter::once_with(move || {
            (layout == Layout::Columns).then(|| self.table_of_traffic_lines())?
        })
        .flatten();
        groups.map(move |(title, metrics)| table(self, title, &metrics)).chain(of_lines)
    }

    fn table_of_columns(&self, title: String, metrics: &[&Metric]) -> MetricTable<'a> {
        let rows = self.rows.iter().enumerate().filter(|(_, row)| row.kind != FrameType::Region);
        let lines =
            rows.filter(|(_, row)| metrics.iter().any(|it| it.of(&row.metrics) > 0)).map(|(at, row)| {
                let (ns, calls) = (self.mean(row.work_ns()), self.mean(row.calls()));
                let values = metrics.iter().map(|it| self.metric_cell(it, it.of(&row.metrics)));
                let calls_text =
                    marked(self.profile.is_sampled() && row.kind == FrameType::Device, count(calls));
                let cells = [(ns, self.device_time(ns)), (calls, calls_text)].into_iter().chain(values);
                MetricLine { subject: Subject::Row(at), detail: None, cells: cells.collect() }
            });
        let mut lines = Vec::from_iter(lines);
        let titles = metrics.iter().map(|metric| printable(&metric.title).into_owned());
        let mut columns = Vec::from_iter(["time", "calls"].map(String::from).into_iter().chain(titles));
        if !self.has_times() {
            // The calls go last, and the first metric orders the lines instead of the time.
            columns.remove(0);
            columns.rotate_left(1);
            for MetricLine { cells, .. } in &mut lines {
                cells.remove(0);
                cells.rotate_left(1);
            }
            sort_descending(&mut lines, |it| it.cells[0].0);
        }
        MetricTable { title, summary: None, columns, lines }
    }

    fn table_of_parts(&self, title: String, metrics: &[&Metric]) -> MetricTable<'a> {
        let whole = metrics.iter().map(|metric| metric.total as f64).sum();
        let share = |value: u64| ratio(value as f64, whole);
        let share_text =
            |value| marked(metrics.iter().any(|it| self.is_estimated(it)), percent(share(value)));
        let mut lines = Vec::new();
        for (position, metric) in metrics.iter().enumerate() {
            let mut of_gaps = HashMap::new();
            for gap in self.profile.gaps.iter().filter(|gap| metric.of(&gap.metrics) > 0) {
                let (largest, sum) = of_gaps.entry(self.gap_key(gap)).or_insert((gap, 0_u64));
                *largest = std::cmp::max_by_key(*largest, gap, |it| metric.of(&it.metrics));
                *sum = sum.saturating_add(metric.of(&gap.metrics));
            }
            let mut of_gaps = Vec::from_iter(of_gaps);
            of_gaps.sort_by(|a, b| a.0.cmp(&b.0));
            let rows = self.rows.iter().enumerate().filter(|(_, row)| row.kind != FrameType::Region);
            let of_rows = rows.map(|(at, row)| (Subject::Row(at), metric.of(&row.metrics)));
            let all = of_rows.chain(of_gaps.into_iter().map(|(_, (gap, sum))| (Subject::Gap(gap), sum)));
            lines.extend(all.filter(|(_, value)| *value > 0).map(|(subject, value)| {
                let part = (position as f64, printable(&metric.title).into_owned());
                MetricLine {
                    subject,
                    detail: None,
                    cells: vec![self.metric_cell(metric, value), (share(value), share_text(value)), part],
                }
            }));
        }
        sort_descending(&mut lines, |it| it.cells[0].0);
        let mut parts: Vec<_> = metrics.iter().filter(|metric| share(metric.total) >= 0.0005).collect();
        parts.sort_by_cached_key(|metric| std::cmp::Reverse(metric.total));
        let parts = parts.iter().map(|it| format!("{} {}", printable(&it.title), share_text(it.total)));
        MetricTable {
            title: format!("{title} in the {}", self.phase_name),
            summary: Some(Vec::from_iter(parts).join(", ")),
            columns: [if metrics[0].unit == Unit::Nanoseconds { "time" } else { "amount" }, "share", "cause"]
                .map(String::from)
                .into(),
            lines,
        }
    }
}
