//! The DualViews of the process, and the rules that their events are held to.

mod copies;
mod marks;
mod pairing;
mod watching;

use crate::blocks::{AnyAddress, Blocks};
use crate::findings::{Change, Finding, Findings, Problem};
use crate::guard::Traps;
use crate::ledger::{Ledger, Limit, Traffic};
use crate::names::{Id, Site};
use crate::state::{BySide, Side, State, ViewId};
use crate::suppressions::Suppressions;
use crate::thread::Thread;
use crate::watch::Watch;
use kokkoscope_callsite::Stack;
use kokkoscope_common::Event;

/// One pair of allocations. A resize makes a new one. What every event needs comes first.
#[derive(Default)]
#[repr(C, align(64))]
struct View {
    state: State,
    last_change: Change,
    /// 0 until it has shown itself to be a DualView.
    row: Id,
    turns: u32,
    last_sync_to: Option<Side>,
    /// Both sides are known, distinct and its own, so the rules apply.
    is_checked: bool,
    /// Only labels tie the sides together.
    is_guess: bool,
    /// It may be a plain view that only shares a DualView's label. Its findings go unless that is ruled out.
    may_be_plain: bool,
    /// `flags` are known to be its own, and no namesake's.
    owns_flags: bool,
    /// Kokkos allocated the sides for this DualView, so an address inside them is a subview's.
    owns_blocks: bool,
    limit: Option<Limit>,
    has_unconfirmed: bool,
    /// Groups and counts of findings since the last sync, to take back if the pairing proves wrong.
    unconfirmed: Vec<(usize, u64)>,
    headers: BySide<Option<AnyAddress>>,
    flags: Option<AnyAddress>,
    watch: Option<Box<Watch>>,
}

/// What the allocations of a run say about why it may have sent no DualView events.
#[derive(Clone, Copy, Default)]
pub struct RunCounts {
    pub events: u64,
    pub dual_views: u64,
    pub with_two_copies: u64,
}

#[derive(Default)]
pub struct Tracker {
    pub ledger: Ledger,
    pub findings: Findings,
    pub counts: RunCounts,
    pub suppressions: Suppressions,
    /// A new group of findings that must be printed now.
    pub urgent: Option<usize>,
    /// `None` without the guard.
    traps: Option<Traps>,
    blocks: Blocks,
    views: Vec<View>,
    free_views: Vec<ViewId>,
}

impl Tracker {
    pub fn new(is_guarded: bool, suppressions: Suppressions) -> Self {
        Self { traps: is_guarded.then(Traps::default), suppressions, ..Self::default() }
    }

    pub fn is_guarded(&self) -> bool {
        self.traps.is_some()
    }

    #[inline(always)]
    pub fn follow(&mut self, thread: &mut Thread, event: Event<'_>) {
        match event {
            Event::DualViewSync(side) => return self.sync(thread, side),
            Event::EndCopy => return self.end_copy(thread),
            Event::Allocate(view) if view.address.is_null() => return,
            // Any other event shows that the copy before it was no sync.
            _ => self.settle_copy(thread),
        }
        match event {
            Event::Allocate(view) => self.allocate(thread, view),
            Event::Deallocate(view) => self.deallocate(thread, view.address.opaque()),
            Event::BeginCopy(copy) => self.begin_copy(thread, copy),
            Event::DualViewModify(side) => self.modify(thread, side),
            _ => {}
        }
    }

    /// After the last event frees go unseen, so no memory may stay known or protected.
    pub fn forget_memory(&mut self) {
        for id in 0..self.views.len() {
            self.forget_view(id as ViewId);
        }
        self.blocks = Blocks::default();
    }

    #[inline]
    fn view(&mut self, id: ViewId) -> &mut View {
        &mut self.views[id as usize]
    }

    /// Records a finding whose cause is the view's last change.
    #[cold]
    fn find(&mut self, problem: Problem, id: ViewId, side: Side, site: Site, stack: Option<Stack>) -> usize {
        let view = &mut self.views[id as usize];
        let (row, cause, traffic) = (view.row, view.last_change, Traffic::default());
        let group = self.findings.add(Finding { problem, row, side, site, stack, cause, count: 1, traffic });
        view.has_unconfirmed = true;
        match view.unconfirmed.iter_mut().find(|(known, _)| *known == group) {
            Some((_, count)) => *count += 1,
            None => view.unconfirmed.push((group, 1)),
        }
        group
    }

    fn take_back_findings(&mut self, id: ViewId) {
        for (group, count) in std::mem::take(&mut self.view(id).unconfirmed) {
            self.findings.groups[group].count -= count;
        }
    }
}
