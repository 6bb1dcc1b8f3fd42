//! What is known of the process's DualViews, and what has been found. The rules and the guard both work on this.

mod blocks;
mod findings;
mod locations;
mod marks;
mod names;
mod rows;
mod side;
mod views;

pub use blocks::{AnyAddress, Block, BlockKind, BlockOffset, Blocks, HEADER_BYTES};
pub use findings::{Problem, RawFinding, RawFindings};
pub use locations::{LocationId, Locations, RawLocation};
pub use marks::{Change, ChangeKind, Flags, Marks};
pub use names::{Id, Names, Scope};
pub use rows::{KeptByResize, Limit, Row, Rows, SyncTotals};
pub use side::{BySide, Side, ViewId};
pub use views::Views;

use kokkoscope_findings::{Severity, Suppressions};

/// The counts from which a report explains why a run had nothing to check.
#[derive(Clone, Copy, Default)]
pub struct RunCounts {
    pub events: u64,
    pub dual_views: u64,
    pub with_two_copies: u64,
    /// The guard has watched both sides of this many views, which need no event to be judged.
    pub compared: u64,
}

#[derive(Default)]
pub struct Tracker {
    pub blocks: Blocks,
    pub views: Views,
    pub rows: Rows,
    pub findings: RawFindings,
    /// Only the guard fills this table.
    pub locations: Locations,
    pub counts: RunCounts,
    pub suppressions: Suppressions,
    /// The index of a new error or warning, which must be saved before the program can crash.
    pub unsaved: Option<usize>,
}

impl Tracker {
    pub fn new(suppressions: Suppressions) -> Self {
        Self { suppressions, ..Self::default() }
    }

    /// Lists a limit under the view's label in the report.
    pub fn note_limit(&mut self, id: ViewId, limit: Limit) {
        self.rows.row(self.views[id].row).note(limit);
    }

    pub fn new_finding(&self, problem: Problem, id: ViewId, side: Side, at: RawLocation) -> RawFinding {
        RawFinding::new(problem, self.views[id].row, side, at)
    }

    /// Records a finding whose cause is the view's last change, and returns its index.
    #[cold]
    pub fn record_by_marks(&mut self, problem: Problem, id: ViewId, side: Side, at: RawLocation) -> usize {
        let Change { kind, scope } = self.views[id].last_change;
        let cause = (kind, Some(RawLocation { scope, stack: None }));
        self.record(id, RawFinding { cause, ..self.new_finding(problem, id, side, at) })
    }

    /// Returns the finding's index. Until its next sync, the view can retract the finding.
    pub fn record(&mut self, id: ViewId, finding: RawFinding) -> usize {
        let (next_index, is_advice) = (self.findings.all.len(), finding.severity() == Severity::Advice);
        let index = self.findings.add(finding);
        if index == next_index && !is_advice {
            self.unsaved.get_or_insert(index);
        }
        let view = &mut self.views[id];
        view.has_unconfirmed = true;
        match view.unconfirmed.iter_mut().find(|(known, _)| *known == index) {
            Some((_, count)) => *count += 1,
            None => view.unconfirmed.push((index, 1)),
        }
        index
    }

    /// Retracts the findings since the view's last sync, because its pairing has proved wrong.
    pub fn retract_findings(&mut self, id: ViewId) {
        for (index, count) in std::mem::take(&mut self.views[id].unconfirmed) {
            self.findings.all[index].count -= count;
        }
    }

    #[inline]
    pub fn remove_view(&mut self, id: ViewId) {
        if self.views[id].may_be_plain {
            self.retract_findings(id);
        }
        let Some(view) = self.views.remove(id) else { return };
        for header in view.headers.0.into_iter().flatten() {
            if let Some(block) = self.blocks.get_mut(header) {
                block.owner = None;
            }
        }
        if view.row != 0 {
            self.rows.row(view.row).live_views -= 1;
        }
    }

    /// Forgets all views and allocations, and keeps what the report needs.
    pub fn forget_memory(&mut self) {
        for id in self.views.ids() {
            self.remove_view(id);
        }
        self.blocks = Blocks::default();
    }
}
