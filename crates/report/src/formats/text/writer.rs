//! What the parts of the text report share.

use crate::Analysis;
use crate::terminal::Screen;
use crate::units::time;

pub struct Text<'a> {
    pub analysis: &'a Analysis<'a>,
    pub screen: &'a mut Screen,
    /// The most rows of a table.
    pub top: usize,
}

impl Text<'_> {
    pub fn time_title(&self) -> &'static str {
        if self.analysis.has_ranks() { "mean" } else { "time" }
    }

    /// With device timing there is a column for each clock.
    pub fn time_columns(&self) -> Vec<(&'static str, u8)> {
        if self.analysis.has_device_times() {
            vec![("GPU", 0), ("host", 0)]
        } else {
            vec![(self.time_title(), 0)]
        }
    }

    pub fn time_cells(
        &self,
        part: &Analysis<'_>,
        device_ns: u64,
        host_ns: u64,
    ) -> impl Iterator<Item = String> + use<> {
        let device = if device_ns > 0 { time(part.mean(device_ns)) } else { "-".into() };
        [device, time(part.mean(host_ns))].into_iter().skip(2 - self.time_columns().len())
    }
}
