//! What device timing needs to know of a thread: which frame launches work, what the host did meanwhile, and
//! how many calls each row has had.

use super::tree::Kind;
use super::{Thread, context};
use crate::gpu::{HostState, HostTrace, Interval};
use crate::row::{ROOT, Row, ThreadNode, ThreadRow};
use kokkoscope_common::FrameType;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::Stack;
use kokkoscope_profile::Slice;

impl Thread {
    /// Returns the open frame, and whether it is a kernel or copy.
    #[inline]
    pub fn open_frame(&mut self, stack: &Stack<Self>) -> (ThreadNode, bool) {
        let node = context(stack.open());
        (
            ThreadNode { thread: self.index, node },
            self.tree.node(node).key.kind != Kind::Frame(FrameType::Region),
        )
    }

    pub fn enter_window(&mut self, keeps_trace: bool, now: u64) {
        (self.is_in_window, self.trace) = (true, keeps_trace.then(|| HostTrace::starting(now)));
    }

    pub fn is_between_work(&self) -> bool {
        self.open_work == 0
    }

    /// Returns a copy of the intervals that have not been taken yet, with the running one up to now.
    pub fn rest_of_trace(&mut self, stack: &Stack<Self>) -> Option<Vec<Interval>> {
        let (mut trace, end) = (self.trace.clone()?, ticks());
        let mut open = stack.open().iter().map(|frame| frame.note).chain(self.open_mpi);
        let work =
            open.find_map(|call| Some((Row::Frame(call.node), self.tree.node(call.node).host_state()?)));
        let (row, host_state) = work.unwrap_or((Row::Gap(self.gaps.next_row()), HostState::HostCode));
        trace.add(Interval { end, row, host_state });
        Some(trace.take())
    }

    /// The calls of each frame and gap so far.
    pub fn counts(&mut self) -> impl Iterator<Item = (ThreadRow, Slice)> {
        let mut of_nodes = self.tree.inclusive_calls();
        // A thread without events, such as a library's, is taken to launch at an even pace.
        let has_no_events = !self.uses_kokkos();
        if *self.is_counted_by_time.get_or_insert(has_no_events) {
            let (from, to) = (self.first_seen, ticks());
            of_nodes[ROOT as usize] = Slice { from, to, calls: to.saturating_sub(from), ..Slice::EMPTY };
        }
        let of_frames = (0..).map(Row::Frame).zip(of_nodes);
        let of_gaps = (0..).map(Row::Gap).zip(self.gaps.stats().map(|stats| stats.sum()));
        of_frames.chain(of_gaps).map(|(row, calls)| (ThreadRow { thread: self.index, row }, calls))
    }
}
