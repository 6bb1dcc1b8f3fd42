//! The time between one thread's frames, by what comes before and after it.

use crate::tally::Tally;
use hashbrown::HashMap;
use kokkoscope_common::boundary::table_limit;
use kokkoscope_profile::StackId;

/// Pairs of frames that are kept apart. The time of further ones stays unnamed.
const MAX_GAPS: usize = 20_000;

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

#[derive(Clone)]
pub struct Gap {
    pub after: Edge,
    pub before: Edge,
    pub tally: Tally,
    /// Of the two edges. A frame that is called from several places has another in each gap.
    pub stacks: [Option<StackId>; 2],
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
        let unnamed = Gap { after: nowhere, before: nowhere, tally: Tally::default(), stacks: [None; 2] };
        Self { rows: vec![unnamed], index: HashMap::new(), latest: 0, after: Edge::start(root), since }
    }

    /// Whether the gap that is running is this row, which has ended at the same edge before.
    #[inline(always)]
    pub fn is(&self, row: u32) -> bool {
        self.rows[row as usize].after == self.after
    }

    /// The row of the gap that is running, if it ends at this edge. `stack` is asked if it is new.
    pub fn row(&mut self, before: Edge, stack: impl FnOnce() -> Option<StackId>) -> u32 {
        let after = self.after;
        self.index.get(&(after, before)).copied().unwrap_or_else(|| {
            if self.rows.len() > table_limit(MAX_GAPS) {
                return 0;
            }
            let stacks = [self.rows[self.latest as usize].stacks[1], stack()];
            self.rows.push(Gap { after, before, tally: Tally::default(), stacks });
            *self.index.entry((after, before)).or_insert(self.rows.len() as u32 - 1)
        })
    }

    #[inline(always)]
    pub fn end(&mut self, row: u32, now: u64) {
        let rows = self.rows.len();
        self.rows[row as usize].tally.add_call(self.since, now, rows);
        self.latest = row;
    }

    #[inline(always)]
    pub fn start(&mut self, after: Edge, now: u64) {
        (self.after, self.since) = (after, now);
    }

    /// With the one that is running, if it is to end at an edge now.
    pub fn snapshot(&self, running: Option<(Edge, u64)>) -> Vec<Gap> {
        let running = running.map(|(before, now)| {
            let mut tally = Tally::default();
            tally.add_call(self.since, now, 1);
            Gap {
                after: self.after,
                before,
                tally,
                stacks: [self.rows[self.latest as usize].stacks[1], None],
            }
        });
        self.rows[1..].iter().cloned().chain(running).collect()
    }
}
