//! `modify_host()` and `modify_device()`.

use super::Tracker;
use crate::blocks::{AnyAddress, HEADER_BYTES};
use crate::findings::{Change, How, Problem};
use crate::guard::Flags;
use crate::ledger::Limit;
use crate::names::Id;
use crate::places::Place;
use crate::state::Side;
use crate::thread::Thread;
use kokkoscope_common::DualViewEvent;

/// How many marks before a kernel get that kernel's name.
const MAX_JUST_MARKED: usize = 64;

impl Tracker {
    pub fn modify(&mut self, thread: &mut Thread, event: DualViewEvent<'_>) {
        self.counts.events += 1;
        thread.copy.forget();
        let side = Side::of(event.address);
        let Some(found) = self.blocks.find(event.address.opaque()) else {
            self.row_without_block(event);
            return;
        };
        let id = self.view_of(found, side, event.label.bytes());
        if self.guard.is_some() {
            self.compare_flags(id, side);
        }
        let view = self.view(id);
        view.may_be_plain = false;
        if !view.is_checked {
            return;
        }
        let (was_stale, is_unwatched) = (view.state.stale(), view.watch.is_none());
        // The flags show a `clear_sync_state()`, and then only the data can tell whether something is lost.
        if view.state.mark(side) && self.flags(id).map_or(is_unwatched, Flags::mark_both_sides) {
            let at = Place { site: thread.site, stack: None };
            match self.unsynced_write(id, side.other()) {
                Some(write) => self.blame(write, id, self.finding(Problem::DiscardedUpdate, id, side, at)),
                None => self.find(Problem::DiscardedUpdate, id, side, at),
            };
        }
        if self.guard.is_some() {
            self.watch_mark(id, side, was_stale, thread.site);
        }
        self.view(id).last_change = Change { how: How::Marked, site: thread.site };
        if thread.just_marked.len() < MAX_JUST_MARKED {
            thread.just_marked.push(id);
        }
    }

    /// A mark may come before its write, so the next kernel in the same region is named too.
    pub fn name_next_kernel(&mut self, thread: &mut Thread, kernel: Id) {
        for id in thread.just_marked.drain(..) {
            let change = &mut self.view(id).last_change;
            if change.how == How::Marked && change.site.region == thread.site.region {
                change.site.next_kernel = kernel;
            }
        }
    }

    /// Memory that Kokkos did not allocate is freed without an event, so it has no state here.
    #[cold]
    pub(super) fn row_without_block(&mut self, event: DualViewEvent<'_>) -> Id {
        let row = self.ledger.id(event.label.bytes());
        // A DualView without an allocation has nothing to check.
        if event.address.opaque().offset(HEADER_BYTES as isize) != AnyAddress::new(0) {
            self.ledger.row(row).note(Limit::Unmanaged);
        }
        row
    }
}
