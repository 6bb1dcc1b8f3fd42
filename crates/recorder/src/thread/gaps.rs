//! The time between one thread's frames, with a row for each pair of a frame before and a frame after.

use crate::call_stats::CallStats;
use hashbrown::HashMap;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::runtime::is_memory_short;
use kokkoscope_profile::StackId;

/// The most gaps that a thread keeps apart. The time of further ones has no name.
const MAX_GAPS: usize = kokkoscope_profile::Gap::MOST;
/// A row's first call is often in the set-up, from another line. So the stack is unwound again each time that
/// the calls have grown by this factor.
pub const UNWIND_FACTOR: u64 = 8;
/// A frame that follows itself is often called from several lines in turn, as unnamed fences are. So its stack
/// is unwound at this many consecutive calls, and the longest of those gaps gives the call sites.
pub const CONSECUTIVE_UNWINDS: u32 = 8;

/// The start or the end of a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edge(u32);

impl Edge {
    #[inline(always)]
    pub fn start(node: u32) -> Self {
        Self(node << 1)
    }

    #[inline(always)]
    pub fn end(node: u32) -> Self {
        Self(node << 1 | 1)
    }

    pub fn node(self) -> u32 {
        self.0 >> 1
    }

    pub fn is_start(self) -> bool {
        self.0 & 1 == 0
    }
}

/// The fields that each call uses come first, so that they share a cache line.
#[derive(Clone)]
#[repr(C)]
pub struct Gap {
    pub after: Edge,
    pub before: Edge,
    calls_until_unwind: u64,
    pub stats: CallStats,
    /// The stacks of the two edges. A frame with several call sites can have a different one in each gap.
    pub stacks: [Option<StackId>; 2],
    /// The stack that was unwound last at the end of this gap.
    latest_stack: Option<StackId>,
    /// How many consecutive unwinds there have been, and the longest gap among them.
    unwinds: u32,
    longest: u64,
}

impl Gap {
    fn new(after: Edge, before: Edge, stacks: [Option<StackId>; 2]) -> Self {
        let (stats, unwinds, longest) = Default::default();
        Self {
            after,
            before,
            stats,
            stacks,
            calls_until_unwind: UNWIND_FACTOR - 1,
            latest_stack: stacks[1],
            unwinds,
            longest,
        }
    }

    fn record_unwind(&mut self, length: u64, stacks: [Option<StackId>; 2]) {
        let follows_itself = self.after.node() == self.before.node();
        // The first of the consecutive unwinds only finds the stack that the second gap comes after.
        if !follows_itself || (self.unwinds > 0 && length >= self.longest) {
            (self.stacks, self.longest) = (stacks, length);
        }
        (self.latest_stack, self.unwinds, self.calls_until_unwind) = (stacks[1], self.unwinds + 1, 1);
        if !follows_itself || self.unwinds == CONSECUTIVE_UNWINDS {
            (self.unwinds, self.longest) = (0, 0);
            self.calls_until_unwind = self.stats.sum().calls.saturating_mul(UNWIND_FACTOR - 1);
        }
    }
}

pub struct Gaps {
    /// Row 0 takes the time of the gaps that there is no room for.
    rows: Vec<Gap>,
    index: HashMap<(Edge, Edge), u32>,
    /// The row that ended last.
    latest: u32,
    /// The edge and the time at which the running gap began.
    after: Edge,
    since: u64,
}

impl Gaps {
    pub fn new(root: u32, since: u64) -> Self {
        let nowhere = Edge(u32::MAX);
        let unnamed = Gap::new(nowhere, nowhere, [None; 2]);
        Self { rows: vec![unnamed], index: HashMap::new(), latest: 0, after: Edge::start(root), since }
    }

    /// Whether this row, which ended at the coming edge last time, fits the running gap and needs no unwind.
    #[inline(always)]
    pub fn fits(&self, row: u32) -> bool {
        let row = &self.rows[row as usize];
        row.after == self.after && row.calls_until_unwind > 0
    }

    /// Returns the row of the running gap, which ends at the edge `before`. `stack` is called only when an
    /// unwind is due.
    pub fn find_or_add(&mut self, before: Edge, stack: impl FnOnce() -> Option<StackId>) -> u32 {
        let (after, after_stack) = (self.after, self.rows[self.latest as usize].latest_stack);
        if let Some(&index) = self.index.get(&(after, before)) {
            let row = &mut self.rows[index as usize];
            if row.calls_until_unwind == 0 {
                row.record_unwind(
                    ticks().saturating_sub(self.since),
                    [after_stack, stack().or(row.latest_stack)],
                );
            }
            return index;
        }
        if self.rows.len() > MAX_GAPS || is_memory_short() {
            return 0;
        }
        self.rows.push(Gap::new(after, before, [after_stack, stack()]));
        *self.index.entry((after, before)).or_insert(self.rows.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn end(&mut self, row: u32, now: u64) {
        let rows = self.rows.len();
        let Gap { stats, calls_until_unwind, .. } = &mut self.rows[row as usize];
        stats.add_call(self.since, now, rows);
        *calls_until_unwind = calls_until_unwind.wrapping_sub(1);
        self.latest = row;
    }

    /// Ends the running gap if it [`fits`](Self::fits) this row and needs no new slice. Returns whether it did.
    #[inline(always)]
    pub fn end_as_guessed(&mut self, row: u32, now: u64) -> bool {
        let Some(gap) = self.rows.get_mut(row as usize) else { return false };
        let is_expected =
            gap.after == self.after && gap.calls_until_unwind > 0 && !gap.stats.needs_new_slice(now);
        if is_expected {
            gap.stats.add_to_slice(now, now.saturating_sub(self.since));
            gap.calls_until_unwind -= 1;
            self.latest = row;
        }
        is_expected
    }

    #[inline(always)]
    pub fn start(&mut self, after: Edge, now: u64) {
        (self.after, self.since) = (after, now);
    }

    /// The edge and time at which the running gap began, and the stack at the end of the one before.
    pub fn running(&self) -> (Edge, u64, Option<StackId>) {
        (self.after, self.since, self.rows[self.latest as usize].latest_stack)
    }

    /// The edge at which a gap ended last.
    pub fn latest_end(&self) -> Edge {
        self.rows[self.latest as usize].before
    }

    /// The row that `snapshot` gives to the running gap, counted as if it kept row 0.
    pub fn next_row(&self) -> u32 {
        self.rows.len() as u32
    }

    pub fn stats(&self) -> impl Iterator<Item = &CallStats> {
        self.rows.iter().map(|row| &row.stats)
    }

    /// Copies all rows but row 0. `running` adds the running gap, as if it ended at that edge and time.
    pub fn snapshot(&self, running: Option<(Edge, u64)>) -> Vec<Gap> {
        let running = running.map(|(before, now)| {
            let mut gap = Gap::new(self.after, before, [self.rows[self.latest as usize].latest_stack, None]);
            gap.stats.add_call(self.since, now, 1);
            gap
        });
        self.rows[1..].iter().cloned().chain(running).collect()
    }
}
