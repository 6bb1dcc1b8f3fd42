//! What the parts of the text report share.

use crate::analysis::Analysis;
use crate::draw::terminal::Screen;
use crate::units::{percent, ratio, time};
use kokkoscope_profile::Node;

pub struct TextReport<'a> {
    pub analysis: &'a Analysis<'a>,
    pub screen: &'a mut Screen,
    /// The most rows of a table.
    pub top: usize,
}

impl TextReport<'_> {
    pub fn time_title(&self) -> &'static str {
        if self.analysis.has_ranks() { "mean" } else { "time" }
    }

    /// With device timing there is a column for each clock, and one for the uncertainty of estimates.
    pub fn time_columns(&self) -> Vec<(&'static str, u8)> {
        match (self.analysis.has_device_times(), self.analysis.profile.is_sampled()) {
            (true, true) => vec![("GPU", 0), ("±", 0), ("host", 0)],
            (true, false) => vec![("GPU", 0), ("host", 0)],
            _ => vec![(self.time_title(), 0)],
        }
    }

    pub fn time_cells(
        &self,
        part: &Analysis<'_>,
        node: Option<&Node>,
        device_ns: u64,
        host_ns: u64,
    ) -> impl Iterator<Item = String> + use<> {
        let within = ratio(node.map_or(0, Node::uncertainty_ns) as f64, device_ns as f64);
        let on_device = match device_ns {
            0 => [
                if node.is_some_and(Node::has_untimed_calls) { "not timed" } else { "-" }.into(),
                String::new(),
            ],
            _ => [part.device_time(part.mean(device_ns)), percent(within)],
        };
        on_device.into_iter().take(self.time_columns().len() - 1).chain([time(part.mean(host_ns))])
    }
}
