//! The rule on `modify_host()` and `modify_device()`: marking a stale side discards the other side's update.

use super::{Observer, Rules, Thread};
use crate::tracker::{
    AnyAddress, Change, ChangeKind, Flags, HEADER_BYTES, Id, Limit, Problem, RawLocation, Side, Tracker,
    ViewId,
};
use kokkoscope_common::DualViewEvent;

/// How many marks before a kernel get that kernel's name.
const MAX_JUST_MARKED: usize = 64;

impl<G: Observer> Rules<'_, G> {
    pub(super) fn modify(&mut self, event: DualViewEvent<'_>) {
        self.tracker.counts.events += 1;
        self.thread.copy.forget();
        let (side, scope) = (Side::of(event.address), self.thread.scope);
        let Some(found) = self.tracker.blocks.find(event.address.opaque()) else {
            self.row_without_block(event);
            return;
        };
        let id = self.view_of(found, side, event.label.bytes());
        self.drop_foreign_flags(id, side);
        let view = &mut self.tracker.views[id];
        view.may_be_plain = false;
        if !view.is_checked {
            return;
        }
        let was_stale = view.marks.mark(side);
        if self.guard.is_watching(id) {
            self.guard.marked(self.tracker, id, side, was_stale, scope);
        } else if was_stale == Some(side)
            && self.guard.flags(self.tracker, id).is_none_or(Flags::are_both_marked)
        {
            self.tracker.record_by_marks(
                Problem::DiscardedUpdate,
                id,
                side,
                RawLocation { scope, stack: None },
            );
        }
        self.tracker.views[id].last_change = Change { kind: ChangeKind::Marked, scope };
        if self.thread.just_marked.len() < MAX_JUST_MARKED {
            self.thread.just_marked.push(id);
        }
    }

    /// Flags that do not show a mark belong to another DualView, which has the same label or wraps the same memory.
    fn drop_foreign_flags(&mut self, id: ViewId, marked: Side) {
        if self.guard.flags(self.tracker, id).is_some_and(|flags| !flags.need_sync(marked.other())) {
            self.tracker.views[id].flags = None;
            if self.tracker.views[id].owns_flags {
                self.stop_checking(id, Limit::SharedAllocation);
            }
        }
    }

    /// Memory that Kokkos did not allocate is freed without an event, so it gets a row but no view.
    #[cold]
    pub(super) fn row_without_block(&mut self, event: DualViewEvent<'_>) -> Id {
        let row = self.tracker.rows.id(event.label.bytes());
        // A DualView without an allocation has nothing to check.
        if event.address.opaque().offset(HEADER_BYTES as isize) != AnyAddress::new(0) {
            self.tracker.rows.row(row).note(Limit::Unmanaged);
        }
        row
    }
}

/// A mark may come before its write, so the next kernel in the same region is named too.
pub fn name_next_kernel(tracker: &mut Tracker, thread: &mut Thread, kernel: Id) {
    for id in thread.just_marked.drain(..) {
        let change = &mut tracker.views[id].last_change;
        if change.kind == ChangeKind::Marked && change.scope.region == thread.scope.region {
            change.scope.next_kernel = kernel;
        }
    }
}
