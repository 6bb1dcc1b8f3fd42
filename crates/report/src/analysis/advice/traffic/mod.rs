//! Advice from the counts of `--tool traffic`. docs/traffic.md states each rule.

mod accesses;
mod idle_lanes;
mod needless;

use super::item::Advice;
use crate::analysis::Analysis;
use crate::facts::order::sort_descending;

/// The most bytes at stake come first.
pub fn advise<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let mut advice = accesses::wasted_bytes(analysis);
    advice.extend(needless::copies(analysis));
    advice.extend(idle_lanes::idle_lanes(analysis));
    advice.extend(needless::fences(analysis));
    sort_descending(&mut advice, |it| it.wasted_bytes);
    advice
}
