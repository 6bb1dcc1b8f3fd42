//! The rules on marks: what Kokkos's events alone say about each DualView.
//!
//! `pairing` finds the two sides of a view, `marks` follows its `modify` calls, and `copies` its deep copies and
//! syncs. The rules touch none of the application's memory. So by themselves they see neither a plain write nor a
//! `clear_sync_state()`, and they take a DualView that wraps part of another's sides for its subview.
//!
//! The rules know the guard only as an [`Observer`]. To read them alone, take each call of `self.guard` to do nothing.

mod copies;
mod marks;
mod observer;
mod pairing;
mod thread;

pub use marks::name_next_kernel;
pub use observer::{NoGuard, Observer};
pub use thread::{KernelKind, LatestCopy, Thread};

use crate::tracker::Tracker;
use kokkoscope_common::Event;

/// All that the rules work on during one event.
pub struct Rules<'a, G> {
    pub tracker: &'a mut Tracker,
    /// The thread that has sent the event.
    pub thread: &'a mut Thread,
    pub guard: G,
}

impl<G: Observer> Rules<'_, G> {
    #[inline(always)]
    pub fn apply(&mut self, event: Event<'_>) {
        match event {
            Event::DualViewSync(side) => return self.sync(side),
            Event::Metadata(_, value) => {
                return self.tracker.blocks.is_for_amd |= value.bytes().starts_with(b"AMD_GFX");
            }
            Event::Allocate(view) if view.address.is_null() => return,
            // Any other event shows that the copy before it was no sync.
            _ => self.finish_plain_copy(),
        }
        match event {
            Event::Allocate(view) => self.allocate(view),
            Event::Deallocate(view) => self.deallocate(view.address.opaque()),
            Event::BeginCopy(copy) => self.begin_copy(copy),
            Event::DualViewModify(side) => self.modify(side),
            _ => {}
        }
    }
}
