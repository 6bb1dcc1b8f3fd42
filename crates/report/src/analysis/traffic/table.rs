//! The lines as a table, which is drawn as those of metrics are.

use super::lines::TrafficLine;
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::analysis::metric_tables::{LineDetail, MetricLine, MetricTable};

const SUMMARY: &str =
    "A GPU pays for the wasted bytes. Its cache hides the others, since it has them or keeps them for later.";

impl<'a> Analysis<'a> {
    pub(crate) fn table_of_traffic_lines(&self) -> Option<MetricTable<'a>> {
        let of_line = |line: TrafficLine<'a>| {
            let cell = |bytes| (self.mean(bytes), self.estimated_size(bytes));
            let cells = [line.counts.wasted_bytes(), line.counts.hidden_bytes(), line.counts.needed_bytes]
                .map(cell)
                .into();
            let note = Vec::from_iter(
                [line.cause(), line.sectors_in_words()].into_iter().chain(line.location.clone()),
            )
            .join(", ");
            let detail = Some(LineDetail {
                name: self.line_name(&line),
                note,
                location: self.locations.of(line.site.stack),
            });
            MetricLine { subject: Subject::Row(line.row), detail, cells }
        };
        let lines = Vec::from_iter(self.traffic_lines().into_iter().map(of_line));
        (!lines.is_empty()).then(|| MetricTable {
            title: "Lines that ask for parts of sectors".into(),
            summary: Some(SUMMARY.into()),
            columns: ["wasted", "hidden", "needed"].map(String::from).into(),
            lines,
        })
    }
}
