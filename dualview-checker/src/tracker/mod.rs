//! The DualViews of the process, and the rules that their events are held to.

mod copies;
mod faults;
mod gpu_kernels;
mod guard_state;
mod kernels;
mod loans;
mod marks;
mod pairing;
mod watched_copies;
mod watching;

use crate::blocks::{AnyAddress, Blocks};
use crate::findings::{Change, Finding, Findings, Problem};
use crate::ledger::{Ledger, Limit};
use crate::names::Id;
use crate::places::Place;
use crate::state::{BySide, Side, State, ViewId};
use crate::thread::Thread;
use crate::watch::{Watch, Write};
use guard_state::Guard;
use kokkoscope_common::Event;
use kokkoscope_findings::Severity;
use kokkoscope_findings::Suppressions;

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
    /// Those whose two sides the guard has watched. They need no event to be judged.
    pub compared: u64,
}

#[derive(Default)]
pub struct Tracker {
    pub ledger: Ledger,
    pub findings: Findings,
    pub counts: RunCounts,
    pub suppressions: Suppressions,
    /// A new group of findings that must not be lost in a crash.
    pub urgent: Option<usize>,
    guard: Option<Box<Guard>>,
    blocks: Blocks,
    views: Vec<View>,
    free_views: Vec<ViewId>,
}

impl Tracker {
    pub fn new(suppressions: Suppressions) -> Self {
        Self { suppressions, ..Self::default() }
    }

    /// The line that syncs the most bytes of a label to one side. Only the guard knows it.
    pub fn busiest_place(&self, row: Id, to: Side) -> Option<Place> {
        self.guard.as_ref()?.places.get(self.ledger.busiest_place(row, to)?)
    }

    pub fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    #[inline(always)]
    pub fn follow(&mut self, thread: &mut Thread, event: Event<'_>) {
        match event {
            Event::DualViewSync(side) => return self.sync(thread, side),
            Event::EndCopy => return self.end_copy(thread),
            Event::Metadata(_, value) => {
                return self.blocks.is_for_amd |= value.bytes().starts_with(b"AMD_GFX");
            }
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
        self.guard.iter_mut().for_each(|guard| guard.areas = Default::default());
        self.blocks = Blocks::default();
    }

    #[inline]
    fn view(&mut self, id: ViewId) -> &mut View {
        &mut self.views[id as usize]
    }

    /// Records a finding whose cause is the view's last change.
    #[cold]
    fn find(&mut self, problem: Problem, id: ViewId, side: Side, at: Place) -> usize {
        let Change { how, site } = self.view(id).last_change;
        let cause = (how, Some(Place { site, stack: None }));
        self.record(id, Finding { cause, ..self.finding(problem, id, side, at) })
    }

    fn finding(&self, problem: Problem, id: ViewId, side: Side, at: Place) -> Finding {
        Finding::new(problem, self.views[id as usize].row, side, at)
    }

    /// Records a finding whose cause is a write that the guard has seen.
    fn blame(&mut self, write: Write, id: ViewId, finding: Finding) -> usize {
        let cause = (write.how, self.guard.as_ref().and_then(|guard| guard.places.get(write.place)));
        self.record(
            id,
            Finding { cause, cause_side: write.side, moment: Some(self.counts.events), ..finding },
        )
    }

    fn add(&mut self, finding: Finding) -> usize {
        let (groups, is_alarm) = (self.findings.groups.len(), finding.severity() != Severity::Advice);
        let group = self.findings.add(finding);
        self.urgent = self.urgent.or((group == groups && is_alarm).then_some(group));
        group
    }

    fn record(&mut self, id: ViewId, finding: Finding) -> usize {
        let group = self.add(finding);
        let view = self.view(id);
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
