//! The guard's rules: which pages are protected when, and what a change of contents means.

use super::Tracker;
use crate::blocks::Block;
use crate::findings::Problem;
use crate::guard::{Flags, Memory, Trap, sees_faults_first};
use crate::ledger::Limit;
use crate::names::Site;
use crate::state::{BySide, Side, State, ViewId};
use crate::thread::Thread;
use crate::watch::{Overwritten, Watch};

impl Tracker {
    fn watch(&mut self, id: ViewId) -> Option<(&mut Watch, &mut State)> {
        let view = self.view(id);
        Some((view.watch.as_deref_mut()?, &mut view.state))
    }

    fn flags(&self, id: ViewId) -> Option<Flags> {
        Flags::of(self.blocks.get(self.views[id as usize].flags?)?)
    }

    pub(super) fn start_watching(&mut self, id: ViewId) {
        if self.traps.is_none() {
            return;
        }
        let view = &mut self.views[id as usize];
        let memory = BySide(view.headers.0.map(|header| Memory::of(self.blocks.get(header?)?)));
        let is_suppressed = !self.suppressions.is_empty()
            && self.suppressions.hide(Problem::StaleAccess.rule(), &self.ledger.labels.name(view.row));
        let limits = [
            (memory[Side::Device].is_none(), Limit::RealDevice),
            (memory[Side::Host].is_none(), Limit::SpecialHostMemory),
            (memory[Side::Host].is_some_and(|host| host.pages().is_empty()), Limit::NoWholePage),
            (is_suppressed, Limit::Suppressed),
        ];
        for (_, limit) in limits.into_iter().filter(|(applies, _)| *applies) {
            self.ledger.row(view.row).note(limit);
        }
        let mut watch = Watch { memory, is_suppressed, ..Watch::default() };
        watch.accept_contents(view.state.stale());
        view.watch = Some(Box::new(watch));
        self.set_trap(id);
    }

    /// Kokkos initializes a mirror after the event that completes the pair.
    pub fn watch_initialization(&mut self, thread: &Thread, begins: bool) {
        let Some(id) = thread.recent.pair else { return };
        self.lift_trap(id);
        if !begins && let Some((watch, state)) = self.watch(id) {
            watch.accept_contents(state.stale());
            self.set_trap(id);
        }
    }

    /// Flags that do not show a mark are a namesake's, or another DualView wraps the same memory.
    pub(super) fn compare_flags(&mut self, id: ViewId, marked: Side) {
        if self.flags(id).is_some_and(|flags| !flags.need_sync(marked.other())) {
            self.view(id).flags = None;
            if self.view(id).owns_flags {
                self.stop_checking(id, Limit::SharedAllocation);
            }
        }
    }

    pub(super) fn watch_mark(&mut self, id: ViewId, side: Side, was_stale: Option<Side>, site: Site) {
        let other = side.other();
        let is_intact =
            self.watch(id).is_some_and(|(watch, _)| watch.trap.as_ref().is_some_and(Trap::is_intact));
        if was_stale == Some(other) && is_intact {
            return;
        }
        self.lift_trap(id);
        let Some((watch, _)) = self.watch(id) else { return };
        let digest = watch.digest(other);
        // Nothing is lost where the program has written the same to both sides.
        let is_lost = watch.differs(other, digest) && watch.digest(side) != digest;
        if digest.is_some() {
            watch.expected[other] = digest;
        }
        (watch.expected[side], watch.was_copied_into) = (None, BySide::default());
        if is_lost {
            self.find(Problem::UnmarkedWrite, id, other, site, None);
        }
        self.set_trap(id);
    }

    /// A deep copy is about to read the stale side, which may be stale no longer.
    pub(super) fn watch_read_by_copy(&mut self, id: ViewId, side: Side) {
        if self.traps.is_none() {
            return;
        }
        let was_cleared = self.flags(id).is_some_and(|flags| !flags.need_sync(side));
        let was_written = self.lift_trap(id);
        if let Some((watch, state)) = self.watch(id)
            && (was_cleared || was_written || watch.differs(side, watch.digest(side)))
        {
            state.overwrite(side, State::EVERY_BYTE);
        }
    }

    pub(super) fn watch_write_by_copy(&mut self, id: ViewId, side: Side, is_crossing: bool) -> Overwritten {
        if is_crossing || self.view(id).state.stale() == Some(side) {
            self.lift_trap(id);
        }
        let Some((watch, _)) = self.watch(id).filter(|_| is_crossing) else { return Overwritten::default() };
        let digest = watch.digest(side);
        let had_unmarked_write = watch.differs(side, digest);
        Overwritten { digest: digest.or(watch.expected[side]), had_unmarked_write, was_redundant: false }
    }

    /// One side was copied to the other, by a sync or by hand.
    pub(super) fn watch_crossing(
        &mut self,
        id: ViewId,
        to: Side,
        bytes: u64,
        whole: bool,
        old: &mut Overwritten,
    ) {
        self.lift_trap(id);
        let Some((watch, _)) = self.watch(id) else { return };
        watch.has_crossed |= bytes > 0;
        watch.accept_contents(None);
        if whole && watch.memory[to].is_none() {
            watch.expected[to] = watch.expected[to.other()];
        }
        old.was_redundant = bytes > 0 && old.digest.is_some() && old.digest == watch.expected[to];
    }

    pub(super) fn watch_copy_from_outside(&mut self, id: ViewId, to: Side, is_fill: bool) {
        let Some((watch, state)) = self.watch(id) else { return };
        watch.was_copied_into[to] = true;
        if state.stale() == Some(to.other()) {
            return;
        }
        match watch.readable(to) {
            // The program fills both sides itself.
            _ if state.stale().is_none() && watch.was_copied_into[to.other()] => watch.accept_contents(None),
            // A `realloc` to the same size zeroes a side and marks nothing.
            Some(memory) if is_fill && memory.is_zero() => watch.expected[to] = Some(memory.digest()),
            Some(_) => {}
            None => watch.expected[to] = None,
        }
    }

    /// Protects the stale side, unless some of it has been overwritten.
    pub(super) fn set_trap(&mut self, id: ViewId) {
        let flags = self.flags(id);
        let view = &mut self.views[id as usize];
        let (Some(traps), Some(watch), Some(side)) = (&mut self.traps, &mut view.watch, view.state.stale())
        else {
            return;
        };
        let is_wanted =
            watch.trap.is_none() && !watch.is_suppressed && view.state.is_stale(side, State::EVERY_BYTE);
        if is_wanted && let Some(pages) = watch.memory[side].map(|it| it.pages()).filter(|it| !it.is_empty())
        {
            watch.trap = sees_faults_first().then(|| traps.set(pages, id, side, flags)).flatten();
            if watch.trap.is_none() {
                self.ledger.row(view.row).note(Limit::CannotProtect);
            }
        }
    }

    /// Whether the protected pages were written to.
    #[inline]
    pub(super) fn lift_trap(&mut self, id: ViewId) -> bool {
        let Some(traps) = &mut self.traps else { return false };
        let Some(trap) = self.views[id as usize].watch.as_mut().and_then(|it| it.trap.take()) else {
            return false;
        };
        let was_written = trap.was_written();
        traps.lift(trap);
        was_written
    }

    /// Sides that outlive their DualView are plain views, and neither is stale.
    pub(super) fn forget_flags(&mut self, block: &Block) {
        if let Some(traps) = &mut self.traps
            && let Some(flags) = Flags::of(block)
        {
            traps.forget(flags);
        }
        let Some((id, _)) = block.owner else { return };
        let view = self.view(id);
        if view.flags.take_if(|flags| *flags == block.header()).is_some() && view.owns_flags {
            self.lift_trap(id);
            self.view(id).state.sync();
            if let Some((watch, _)) = self.watch(id) {
                watch.expected = BySide::default();
            }
        }
    }

    /// The handler only notes a read. The next event, which is still at the same site, records it.
    #[cold]
    pub fn collect_faults(&mut self, site: Site) {
        for (id, side, stack) in self.traps.as_mut().map(|traps| traps.take_faults()).unwrap_or_default() {
            if self.view(id).is_checked {
                self.find(Problem::StaleAccess, id, side, site, Some(stack));
            }
        }
    }
}
