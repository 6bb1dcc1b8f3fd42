//! The time between one thread's frames, by what comes before and after it.

use crate::call_stats::Tally;
use hashbrown::HashMap;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::runtime::is_memory_short;
use kokkoscope_profile::StackId;

/// Pairs of frames that are kept apart. The time of further ones stays unnamed.
const MAX_GAPS: usize = kokkoscope_profile::Gap::MOST;
/// The first call is often in the set-up, from another line. So the stack is taken again each time
/// that the calls have grown by this factor.
pub const LOOK_FACTOR: u64 = 8;
/// A frame that follows itself is often called from several lines in turn, as unnamed fences are. So
/// its stack is taken this many times running, and the longest of those gaps gives the place.
pub const LOOKS_IN_A_ROW: u32 = 8;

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

/// Its fields are in order of use, as those of a node are.
#[derive(Clone)]
#[repr(C)]
pub struct Gap {
    pub after: Edge,
    pub before: Edge,
    /// Counts down to the next look at the stack.
    calls_to_look: u64,
    pub tally: Tally,
    /// Of the two edges. A frame that is called from several places has another in each gap.
    pub stacks: [Option<StackId>; 2],
    /// The stack at the latest look.
    seen: Option<StackId>,
    /// Of the looks in a row: how many so far, and their longest gap.
    looks: u32,
    longest: u64,
}

impl Gap {
    fn new(after: Edge, before: Edge, stacks: [Option<StackId>; 2]) -> Self {
        let (tally, looks, longest) = Default::default();
        Self { after, before, tally, stacks, calls_to_look: LOOK_FACTOR - 1, seen: stacks[1], looks, longest }
    }

    fn look(&mut self, length: u64, stacks: [Option<StackId>; 2]) {
        let follows_itself = self.after.node() == self.before.node();
        // The first look in a row only learns what the second comes after.
        if !follows_itself || (self.looks > 0 && length >= self.longest) {
            (self.stacks, self.longest) = (stacks, length);
        }
        (self.seen, self.looks, self.calls_to_look) = (stacks[1], self.looks + 1, 1);
        if !follows_itself || self.looks == LOOKS_IN_A_ROW {
            (self.looks, self.longest) = (0, 0);
            self.calls_to_look = self.tally.sum().calls.saturating_mul(LOOK_FACTOR - 1);
        }
    }
}

pub struct Gaps {
    /// The first takes the time that has no row.
    rows: Vec<Gap>,
    index: HashMap<(Edge, Edge), u32>,
    /// The row that ended last, and the edge and time since which the thread has done nothing.
    latest: u32,
    after: Edge,
    since: u64,
}

impl Gaps {
    pub fn new(root: u32, since: u64) -> Self {
        let nowhere = Edge(u32::MAX);
        let unnamed = Gap::new(nowhere, nowhere, [None; 2]);
        Self { rows: vec![unnamed], index: HashMap::new(), latest: 0, after: Edge::start(root), since }
    }

    /// Whether the gap that is running is this row, which has ended at the same edge before.
    #[inline(always)]
    pub fn is(&self, row: u32) -> bool {
        let row = &self.rows[row as usize];
        row.after == self.after && row.calls_to_look > 0
    }

    /// The row of the gap that is running, if it ends at this edge. `stack` is asked now and then.
    pub fn row(&mut self, before: Edge, stack: impl FnOnce() -> Option<StackId>) -> u32 {
        let (after, after_stack) = (self.after, self.rows[self.latest as usize].seen);
        if let Some(&index) = self.index.get(&(after, before)) {
            let row = &mut self.rows[index as usize];
            if row.calls_to_look == 0 {
                row.look(ticks().saturating_sub(self.since), [after_stack, stack().or(row.seen)]);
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
        let Gap { tally, calls_to_look, .. } = &mut self.rows[row as usize];
        tally.add_call(self.since, now, rows);
        *calls_to_look = calls_to_look.wrapping_sub(1);
        self.latest = row;
    }

    /// Ends the running gap if it [`is`](Self::is) this row and needs no new slice.
    #[inline(always)]
    pub fn end_as_guessed(&mut self, row: u32, now: u64) -> bool {
        let Some(gap) = self.rows.get_mut(row as usize) else { return false };
        let is_expected = gap.after == self.after && gap.calls_to_look > 0 && !gap.tally.needs_new_slice(now);
        if is_expected {
            gap.tally.add_to_slice(now, now.saturating_sub(self.since));
            gap.calls_to_look -= 1;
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
        (self.after, self.since, self.rows[self.latest as usize].seen)
    }

    /// The edge at which a gap ended last.
    pub fn latest_end(&self) -> Edge {
        self.rows[self.latest as usize].before
    }

    /// The row that the running gap has in a snapshot, which lacks the first.
    pub fn next_row(&self) -> u32 {
        self.rows.len() as u32
    }

    pub fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.rows.iter().map(|row| &row.tally)
    }

    /// With the one that is running, if it is to end at an edge now.
    pub fn snapshot(&self, running: Option<(Edge, u64)>) -> Vec<Gap> {
        let running = running.map(|(before, now)| {
            let mut gap = Gap::new(self.after, before, [self.rows[self.latest as usize].seen, None]);
            gap.tally.add_call(self.since, now, 1);
            gap
        });
        self.rows[1..].iter().cloned().chain(running).collect()
    }
}
