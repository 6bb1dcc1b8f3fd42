//! The tables of grouped metrics.

use super::writer::TextReport;
use crate::analysis::Analysis;
use crate::analysis::metric_tables::MetricTable;
use crate::draw::terminal::{Table, Tone};
use kokkoscope_profile::Layout;

impl TextReport<'_> {
    /// Writes the tables that divide a whole into parts, of the loop if there is one.
    pub fn parts(&mut self, most: usize) {
        for table in self.analysis.loop_or_whole().metric_tables(Layout::Parts) {
            self.metric_table(self.analysis.loop_or_whole(), &table, most);
        }
    }

    pub fn metric_columns(&mut self) {
        for table in self.analysis.metric_tables(Layout::Columns) {
            self.metric_table(self.analysis, &table, self.top.div_ceil(2));
        }
    }

    pub fn metric_table(&mut self, part: &Analysis<'_>, source: &MetricTable<'_>, most: usize) {
        let mut table =
            Table::new(source.columns.iter().map(|title| (&**title, u8::from(title == "calls"))), "name");
        for line in source.lines.iter().take(most) {
            let (name, location) = match &line.detail {
                Some(detail) => (detail.name.clone(), Some(detail.note.clone())),
                None => (part.subject_name(&line.subject), part.subject_note(&line.subject)),
            };
            table.add(line.cells.iter().map(|cell| cell.1.clone()), &name).note = location;
        }
        self.screen.heading(&source.title);
        if let Some(summary) = &source.summary {
            self.screen.paragraph(Tone::Plain, 2, summary);
        }
        table.draw(self.screen);
        if self.top > 0 {
            self.screen.more(source.lines.len(), most);
        }
    }
}
