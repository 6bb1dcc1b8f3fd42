//! Each module writes an [`Analysis`](crate::Analysis) in one format.

pub mod csv;
pub mod folded;
pub mod hatchet;
pub mod html;
pub mod json;
pub mod markdown;
pub mod text;
pub mod trace;

use crate::{Analysis, units};

/// For formats that have room for one remark only: the GPU's use, and all warnings.
pub(crate) fn remarks(analysis: &Analysis<'_>) -> Vec<String> {
    gpu_use(analysis).into_iter().chain(analysis.warnings()).collect()
}

pub(crate) fn gpu_use(analysis: &Analysis<'_>) -> Option<String> {
    let device = analysis.profile.device?;
    let (busy, idle) = (analysis.mean(device.busy_ns), analysis.mean(device.idle_ns));
    let idle_share =
        units::marked(analysis.profile.is_sampled(), units::percent(units::ratio(idle, busy + idle)));
    let dropped = units::counted(device.dropped_records as f64, "dropped record");
    let [busy, idle] = [busy, idle].map(|ns| analysis.device_time(ns));
    Some(format!("GPU busy {busy}, idle {idle} ({idle_share}), {dropped}"))
}
