//! What device timing needs to know of a thread: which frame launches work, what the host did meanwhile, and
//! how many calls each row has had.

use super::tree::Kind;
use super::{Thread, context};
use crate::gpu::{Doing, Stretch, Trail};
use crate::row::{Place, ROOT, Site, Spot};
use kokkoscope_common::FrameType;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::Stack;
use kokkoscope_profile::Slice;

impl Thread {
    /// The open frame, and whether it is a kernel or copy.
    #[inline]
    pub fn site(&mut self, stack: &Stack<Self>) -> (Site, bool) {
        let node = context(stack.open());
        (Site { thread: self.index, node }, self.tree.node(node).key.kind != Kind::Frame(FrameType::Region))
    }

    pub fn enter_window(&mut self, keeps_trail: bool, now: u64) {
        (self.is_in_window, self.trail) = (true, keeps_trail.then(|| Trail::starting(now)));
    }

    pub fn is_between_work(&self) -> bool {
        self.open_work == 0
    }

    /// What is left of the trail, up to now.
    pub fn rest_of_trail(&mut self, stack: &Stack<Self>) -> Option<Vec<Stretch>> {
        let (mut trail, end) = (self.trail.clone()?, ticks());
        let mut open = stack.open().iter().map(|frame| frame.note).chain(self.open_mpi);
        let work =
            open.find_map(|timed| Some((Place::Frame(timed.node), self.tree.node(timed.node).doing()?)));
        let (place, doing) = work.unwrap_or((Place::Gap(self.gaps.next_row()), Doing::HostCode));
        trail.add(Stretch { end, place, doing });
        Some(trail.take())
    }

    /// The calls of each frame and gap so far.
    pub fn counts(&mut self) -> impl Iterator<Item = (Spot, Slice)> {
        let mut progress = self.tree.progress();
        // A thread without events, such as a library's, is taken to launch at an even pace.
        let has_no_events = !self.uses_kokkos();
        if *self.is_counted_by_time.get_or_insert(has_no_events) {
            let (from, to) = (self.first_seen, ticks());
            progress[ROOT as usize] = Slice { from, to, calls: to.saturating_sub(from), ..Slice::EMPTY };
        }
        let of_frames = (0..).map(Place::Frame).zip(progress);
        let of_gaps = (0..).map(Place::Gap).zip(self.gaps.tallies().map(|tally| tally.sum()));
        of_frames.chain(of_gaps).map(|(place, calls)| (Spot { thread: self.index, place }, calls))
    }
}
