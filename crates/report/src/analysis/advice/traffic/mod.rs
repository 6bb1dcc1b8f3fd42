//! Advice from the counts of `--tool traffic`. Each file states its rules.
//!
//! Such a profile has no times, so an item has wasted bytes or nothing at stake. It holds only for the input
//! that was run. A new rule is a function like those of the folder above, and a line in [`advise`].

mod accesses;
mod idle_lanes;
mod needless;

use super::item::Advice;
use crate::analysis::Analysis;
use crate::facts::order::sort_descending;

/// Applies all rules on traffic. The most wasted bytes come first.
pub fn advise<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let mut advice = accesses::wasted_bytes(analysis);
    advice.extend(needless::copies(analysis));
    advice.extend(idle_lanes::idle_lanes(analysis));
    advice.extend(needless::fences(analysis));
    sort_descending(&mut advice, |it| it.wasted_bytes);
    advice
}
