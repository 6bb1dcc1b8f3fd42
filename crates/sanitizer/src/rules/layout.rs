//! `layout`: the first rows of a buffer are sent in one piece, although a GPU's layout does not keep them together.
//!
//! In `LayoutLeft`, a kernel that packs those rows writes the start of each column. So the rule looks for as many
//! written bytes as the message has, in equal runs at an equal distance.

use crate::call_site::CallSite;
use crate::engine::{Engine, Thread};
use crate::events::Access;
use crate::happens_before::history::{History, RecordKind};
use crate::shadow::block::Block;
use crate::shadow::origin::NO_ORIGIN;
use kokkoscope_findings::{Finding, Severity};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

const MOST_COLUMNS: usize = 32;

/// Returns the distance between the columns and their number, if the latest kernel has packed the message that way.
fn columns(history: &History, block: &Block, sent: &Range<usize>) -> Option<(usize, usize)> {
    let since = history.last_launch.load(Relaxed);
    let first_where = |bytes: Range<usize>, is_written: bool| {
        let mut granules = history.granules(block.clip(&bytes)).map(|(granule, _)| granule);
        granules.find(|&granule| (history.get(RecordKind::Write, granule).step() >= since) == is_written)
    };
    let run = first_where(sent.clone(), false)?.checked_sub(sent.start)?;
    let count =
        sent.len().checked_div(run).filter(|count| count * run == sent.len() && *count <= MOST_COLUMNS)?;
    let distance = first_where(sent.start + run..block.range.end, true)? - sent.start;
    let is_column = |start: usize| {
        let next = start + distance;
        first_where(start..next, false) == Some(start + run) && first_where(start + run..next, true).is_none()
    };
    let end = sent.start + count * distance;
    let is_all =
        (sent.start..end).step_by(distance).all(is_column) && first_where(end..end + run, true).is_none();
    is_all.then_some((distance, count))
}

impl Engine {
    pub(crate) fn check_layout(&mut self, thread: &mut Thread, block: &Block, send: &Access) {
        let mut histories = self.entry(block).pending.histories.iter();
        let found = histories.find_map(|it| {
            Some((
                columns(it, block, &send.bytes)?,
                it.get(RecordKind::Write, it.granule_of(send.bytes.start)),
            ))
        });
        let key = Self::key("layout", send.agent, Some(block), NO_ORIGIN);
        let Some(((distance, count), record)) = found else { return };
        if self.reports.count(&key) {
            return;
        }
        let stack = self.instructions.all[record.instruction()].stack.clone();
        let (sent, written) =
            (self.call_site_of(thread, send.agent), CallSite { stack, kernel: None, region: None });
        self.reports.add(key, || {
            let message = format!(
                "{} bytes were sent in one piece, but the kernel packed them in {count} pieces that are {distance} bytes apart, \
                 as LayoutLeft places the first rows of a view",
                send.bytes.len()
            );
            let fix = "give the buffer Kokkos::LayoutRight, which is the default only on a CPU".into();
            let locations = vec![sent.location("sent"), written.location("written"), block.allocated.location("allocated")];
            Some((Finding::new("layout", Severity::Error, block.label.to_string(), message, fix, locations), Vec::new()))
        });
    }
}
