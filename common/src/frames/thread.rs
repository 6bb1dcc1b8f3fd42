//! The rules by which one thread's frames open and close.

use super::fast_event::FastEvent;
use super::stack::{DEEPER_FRAMES, Ending, Follower, Frame, Stack};
use crate::label_table::LabelId;
use crate::per_thread::Reusable;
use crate::{Event, FrameType, Label, MAX_DEPTH, clock, warnings};
use std::collections::VecDeque;

/// Kernels, copies and fences keep their names this far below the deepest region.
const MAX_OPEN: usize = MAX_DEPTH + 64;
/// An id starts with its thread's number, since a kernel may end on another thread.
const SERIAL_BITS: u32 = 44;
/// The id of a begin that interrupted another event on its thread, or came while no events were taken.
const IGNORED_ID: u64 = 0;
const FOLDED_ID: u64 = 1;
/// The id of a region or copy is this and the time of its begin.
const WITHOUT_ID: u64 = 1 << 63;
const MAX_AWAITED_ENDS: usize = 256;
const NEVER_ENDED: &str = "never ended, as when a launch throws, and was closed with the region around it";

/// An end as Kokkos sends it: with an id for a kernel or fence, and without for a region or copy.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub kind: FrameType,
    pub id: Option<u64>,
}

pub(super) struct Thread<F: Follower> {
    pub follower: F,
    pub stack: Stack<F>,
    last_id: u64,
    /// How many folded copies and regions are open.
    folded: [u64; 2],
    /// The ids and names of frames that a pop has closed. Their ends may still come.
    awaited_ends: VecDeque<(u64, String)>,
}

impl<F: Follower> Thread<F> {
    pub fn new(index: usize, mut follower: F) -> Self {
        let (stack, last_id) = (Stack::new(&mut follower), (index as u64 + 1) << SERIAL_BITS);
        Self { follower, stack, last_id, folded: [0; 2], awaited_ends: VecDeque::new() }
    }

    /// Returns the id for Kokkos, or an end that is not this thread's.
    #[inline(always)]
    pub fn follow(&mut self, event: Event<'_>, ticks: u64) -> Result<u64, End> {
        if let Some((kind, label)) = event.begins() {
            return Ok(self.begin(kind, label, event));
        }
        let (kind, id) = match event {
            Event::EndKernel(kind, id) => (kind, Some(id.get())),
            Event::EndFence(id) => (FrameType::Fence, Some(id.get())),
            Event::PopRegion => (FrameType::Region, None),
            Event::EndCopy => (FrameType::Copy, None),
            _ => return Ok(self.follower.happened(event, &mut self.stack).get()),
        };
        match self.stack.open.pop_if(|frame| Some(frame.id) == id) {
            Some(frame) => {
                let ending = Ending { position: self.stack.open.len(), is_on_own_thread: true, ticks };
                self.follower.closed(frame, ending, &mut self.stack);
            }
            None if self.end(End { kind, id }, true) => {}
            None => return Err(End { kind, id }),
        }
        Ok(IGNORED_ID)
    }

    /// The fast path of `follow`. It declines folded frames, and the end of any frame but the innermost.
    #[inline(always)]
    pub fn follow_fast(&mut self, event: FastEvent<'_>, now: u64) -> Option<u64> {
        let open = &self.stack.open;
        match event {
            FastEvent::Begin(kind, label, device) if open.len() < MAX_DEPTH => {
                let (label, note) = self.follower.opened_fast((kind, label, device), now, &self.stack)?;
                self.last_id += 1;
                let id = if kind == FrameType::Region { WITHOUT_ID | now } else { self.last_id };
                self.stack.open.push(Frame { kind, label, id, is_folded: false, note });
                Some(id)
            }
            FastEvent::End(kind, id) if id.is_some() || self.folded == [0; 2] => {
                let depth = open.len().wrapping_sub(1);
                let frame =
                    open.get(depth).filter(|it| it.kind == kind && id.is_none_or(|id| id == it.id))?;
                let label = frame.label;
                if !self.follower.closed_fast(kind, frame, now) {
                    return None;
                }
                if kind == FrameType::Region {
                    self.stack.last_closed = Some(label);
                }
                self.stack.open.truncate(depth);
                Some(IGNORED_ID)
            }
            _ => None,
        }
    }

    fn folded_count(&mut self, kind: FrameType) -> &mut u64 {
        &mut self.folded[usize::from(kind == FrameType::Region)]
    }

    #[inline(always)]
    fn begin(&mut self, kind: FrameType, label: Label<'_>, event: Event<'_>) -> u64 {
        let limit = if let Event::PushRegion(_) = event { MAX_DEPTH } else { MAX_OPEN };
        if self.stack.open.len() >= limit {
            return self.begin_too_deep(kind, event);
        }
        let label = self.stack.intern(&mut self.follower, kind, label);
        self.open(kind, label, false, event)
    }

    /// The first region past the limit is kept, to hold the time of those inside it.
    #[cold]
    fn begin_too_deep(&mut self, kind: FrameType, event: Event<'_>) -> u64 {
        warnings::count(warnings::TOO_DEEP);
        let is_folded = self.stack.open.len() > MAX_DEPTH || self.folded != [0; 2];
        *self.folded_count(kind) +=
            u64::from(is_folded && matches!(kind, FrameType::Region | FrameType::Copy));
        self.open(kind, DEEPER_FRAMES, is_folded, event)
    }

    #[inline(always)]
    fn open(&mut self, kind: FrameType, label: LabelId, is_folded: bool, event: Event<'_>) -> u64 {
        self.last_id += 1;
        let has_id = matches!(event, Event::BeginKernel(_) | Event::BeginFence(_));
        let id = if has_id { self.last_id } else { WITHOUT_ID | clock::ticks() };
        let mut frame = Frame { kind, label, id, is_folded, note: F::Note::default() };
        self.follower.opened(&mut frame, event, &mut self.stack);
        if is_folded {
            return FOLDED_ID;
        }
        self.stack.open.push(frame);
        id
    }

    fn notify_closed(&mut self, frame: Frame<F::Note>, position: usize, is_on_own_thread: bool) {
        self.follower.closed(
            frame,
            Ending { position, is_on_own_thread, ticks: clock::ticks() },
            &mut self.stack,
        );
    }

    fn position(&self, End { kind, id }: End) -> Option<usize> {
        self.stack.open.iter().rposition(|frame| id.map_or(frame.kind == kind, |id| frame.id == id))
    }

    /// The id of the frame that this end would close or confirm on this thread.
    pub fn find(&self, end: End) -> Option<u64> {
        let awaited = || end.id.filter(|id| self.awaited_ends.iter().any(|(awaited, _)| awaited == id));
        self.position(end).map(|position| self.stack.open[position].id).or_else(awaited)
    }

    /// Closes the frame that an end belongs to. Returns false if this thread has no such frame.
    #[inline(never)]
    pub fn end(&mut self, end @ End { kind, id }: End, is_on_own_thread: bool) -> bool {
        if id == Some(FOLDED_ID) || id.is_none() && *self.folded_count(kind) > 0 {
            *self.folded_count(kind) -= u64::from(id.is_none());
            let frame =
                Frame { kind, label: DEEPER_FRAMES, id: 0, is_folded: true, note: F::Note::default() };
            self.notify_closed(frame, self.stack.open.len(), is_on_own_thread);
            return true;
        }
        let Some(position) = self.position(end) else {
            let awaited = self.awaited_ends.iter().position(|(awaited, _)| Some(*awaited) == id);
            if let Some(at) = awaited {
                self.awaited_ends.remove(at);
            }
            return awaited.is_some() || id == Some(IGNORED_ID);
        };
        if kind == FrameType::Region {
            self.stack.last_closed = Some(self.stack.open[position].label);
        }
        // A pop closes the frames inside its region. A pop from another thread does not, since they may still be
        // running.
        while kind == FrameType::Region && is_on_own_thread && self.stack.open.len() > position + 1 {
            let inside = self.stack.open.remove(self.stack.open.len() - 1);
            self.awaited_ends.push_back((inside.id, self.stack.describe(&inside)));
            self.warn_of_missing_ends(MAX_AWAITED_ENDS);
            self.notify_closed(inside, self.stack.open.len(), true);
        }
        let frame = self.stack.open.remove(position);
        self.notify_closed(frame, position, is_on_own_thread);
        true
    }

    /// Gives up on all but the `kept` newest of the awaited ends.
    pub fn warn_of_missing_ends(&mut self, kept: usize) {
        for (_, name) in self.awaited_ends.drain(..self.awaited_ends.len().saturating_sub(kept)) {
            warnings::count_with_details(NEVER_ENDED, || format!("\"{name}\" {NEVER_ENDED}"));
        }
    }

    pub fn close_all(&mut self) {
        for kind in [FrameType::Copy, FrameType::Region] {
            for _ in 0..*self.folded_count(kind) {
                self.end(End { kind, id: None }, false);
            }
        }
        while let Some(frame) = self.stack.open.pop() {
            self.notify_closed(frame, self.stack.open.len(), false);
        }
    }
}

impl<F: Follower> Reusable for Thread<F> {
    fn thread_ended(&mut self) {
        self.follower.thread_ended(&mut self.stack);
    }

    fn is_still_needed(&self) -> bool {
        !self.stack.open.is_empty()
    }

    fn thread_replaced(&mut self) {
        if self.is_still_needed() {
            warnings::count("very many threads ended inside a region or kernel; some were closed early");
        }
        self.close_all();
        self.follower.thread_replaced();
    }
}
