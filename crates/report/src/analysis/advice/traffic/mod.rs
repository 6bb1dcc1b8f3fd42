//! Advice from the counts of `--tool traffic`. docs/traffic.md states each rule.

mod accesses;
mod idle_lanes;
mod needless;

use super::item::Advice;
use crate::analysis::Analysis;

/// The most bytes at stake come first.
pub fn advise<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let mut advice = accesses::wasted_bytes(analysis);
    advice.extend(needless::copies(analysis));
    advice.extend(idle_lanes::idle_lanes(analysis));
    advice.extend(needless::fences(analysis));
    advice.sort_by(|a, b| b.wasted_bytes.total_cmp(&a.wasted_bytes));
    advice
}
