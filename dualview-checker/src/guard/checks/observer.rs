//! Runs the rules with the guard as their observer.

use super::marks::flags;
use super::{Guard, GuardedCopy};
use crate::guard::memory::{HostMemory, PAGE, is_mapped};
use crate::rules::{LatestCopy, Observer, Rules, Thread};
use crate::tracker::{AnyAddress, Block, BlockKind, Flags, Scope, Side, Tracker, ViewId};
use kokkoscope_common::Event;

/// The guard, with its part of the thread that has sent the event.
struct GuardObserver<'a> {
    guard: &'a mut Guard,
    copy: &'a mut GuardedCopy,
}

impl Guard {
    #[inline(never)]
    pub fn apply_rules(
        &mut self,
        tracker: &mut Tracker,
        thread: &mut Thread,
        copy: &mut GuardedCopy,
        event: Event<'_>,
    ) {
        Rules { tracker, thread, guard: GuardObserver { guard: self, copy } }.apply(event);
    }

    /// Kokkos sends no event for a free while tools are paused. `pointer` is what it passes to `operator delete`.
    pub fn free_without_event(&mut self, tracker: &mut Tracker, pointer: usize) {
        // `fake_device.hpp` puts the header at the end of a page of its own.
        let after_page = self.host_blocks.get(pointer.wrapping_add(*PAGE));
        let has_header_page = after_page.is_some_and(|block| block.memory.owns_its_pages);
        let header = if has_header_page { pointer + *PAGE - tracker.blocks.header_bytes() } else { pointer };
        let guard = GuardObserver { guard: self, copy: &mut GuardedCopy::default() };
        Rules { tracker, thread: &mut Thread::default(), guard }.deallocate(AnyAddress::new(header));
    }
}

impl Observer for GuardObserver<'_> {
    fn allocated(&mut self, tracker: &Tracker, block: &Block) {
        if block.kind != BlockKind::Flags
            && let Some(memory) = HostMemory::of(block, tracker.blocks.header_bytes())
        {
            let side = if block.kind == BlockKind::Host { Side::Host } else { Side::Device };
            self.guard.host_blocks.add(block.header(), memory, side);
        }
    }

    fn freed(&mut self, block: &Block) {
        self.guard.host_blocks.remove(block.header());
    }

    fn watch(&mut self, tracker: &mut Tracker, id: ViewId, has_data: bool) {
        if !self.is_watching(id) {
            self.guard.watch(tracker, id, has_data);
        }
    }

    fn unwatch(&mut self, id: ViewId) {
        self.guard.unwatch(id);
    }

    fn is_watching(&self, id: ViewId) -> bool {
        self.guard.shadows.get(id).is_some()
    }

    fn marked(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        was_stale: Option<Side>,
        scope: Scope,
    ) {
        if was_stale == Some(side) {
            self.guard.judge_mark_of_stale_side(tracker, id, side, scope);
        }
        self.guard.apply_mark(tracker, id, side, was_stale, scope);
    }

    fn copy_begins(&mut self, tracker: &mut Tracker, copy: &mut LatestCopy, scope: Scope) {
        self.guard.begin_copy(tracker, copy, self.copy, scope);
    }

    fn was_copy_redundant(&self) -> bool {
        self.copy.was_redundant
    }

    fn accepts_flags(&self, block: &Block, header_bytes: usize) -> bool {
        is_mapped(block, header_bytes)
    }

    fn flags(&self, tracker: &Tracker, id: ViewId) -> Option<Flags> {
        flags(tracker, id)
    }
}
