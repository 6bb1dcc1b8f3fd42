//! The report for a terminal.

mod findings;
mod metrics;
mod overview;
mod summary;
mod tables;
mod writer;

pub(crate) use summary::write_profile_summary;
pub use summary::{one_line, spread_of_repeats, write_summary};

use crate::analysis::Analysis;
use crate::draw::terminal::Screen;
use kokkoscope_common::FrameType;
use writer::TextReport;

/// Writes the full report, with at most `top` rows in a table and three times as many in the call tree.
pub fn write(analysis: &Analysis<'_>, top: usize, screen: &mut Screen) {
    let mut text = TextReport { analysis, screen, top };
    text.header();
    if analysis.profile.traffic.is_some() {
        text.metric_columns();
        return text.advice();
    }
    text.phases();
    text.parts(top.div_ceil(2));
    text.ranks();
    text.kernels();
    text.metric_columns();
    text.call_tree();
    text.sections();
    text.memory();
    text.groups("Copies by direction", FrameType::Copy);
    text.groups("Fences by reason", FrameType::Fence);
    text.mpi();
    text.all_findings();
    text.advice();
}
