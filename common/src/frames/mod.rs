//! What each thread is inside of: the one place that pairs ends with begins.
//!
//! A *frame* is a kernel, region, copy or fence from its begin to its end. Hand each event to
//! [`Frames::follow`], and a [`Follower`] of yours sees every frame open once and close once,
//! whatever the program sends:
//!
//! | The program | The frames |
//! |---|---|
//! | Ends a kernel before a later one | That kernel closes, and the later one stays open |
//! | Pops a region around a kernel that has not ended | The kernel closes first, with a warning unless its end still comes |
//! | Ends or pops on another thread | The frame closes there. A pop on a thread without a region closes the newest region of any thread |
//! | Ends or pops what is not open | Nothing closes, and a warning is counted |
//! | Nests deeper than [`MAX_DEPTH`] | The deeper frames are [folded](Frame::is_folded) |
//! | Leaves frames open | [`Frames::report`] closes them, with a warning |

mod fast_event;
mod stack;
#[cfg(test)]
mod tests;
mod thread;

pub use crate::label_table::{LabelId, LabelTable};
pub use stack::{Ending, Follower, Frame, MAX_DEPTH, OTHER_LABELS, Stack, fold_label};
#[doc(hidden)]
pub use {
    crate::label_text::{LabelText, UnmeasuredLabel},
    fast_event::FastEvent,
};

use crate::runtime::{allocator, entry};
use crate::{Event, FrameType, KernelId, Occasion, PerThread, clock, warnings};
use thread::{End, Thread};

/// The open frames of all threads, and a follower for each thread.
pub struct Frames<F: Follower> {
    threads: PerThread<Thread<F>>,
    make: Box<dyn Fn(usize) -> Thread<F> + Send + Sync>,
}

impl<F: Follower> Frames<F> {
    /// `make` gets the number of the thread, from 0.
    pub fn new(make: impl Fn(usize) -> F + Send + Sync + 'static) -> Self {
        Self { threads: PerThread::empty(), make: Box::new(move |index| Thread::new(index, make(index))) }
    }

    /// Takes any event, and returns the answer for [`Tool::event`](crate::Tool::event).
    #[inline(always)]
    pub fn follow(&self, event: Event<'_>) -> KernelId {
        let is_timed = F::TIMES_FRAMES && matches!(event, Event::EndKernel(..) | Event::EndFence(_));
        let ticks = if is_timed { clock::ticks() } else { 0 };
        let followed = self.on_this_thread(
            #[inline(always)]
            |thread| thread.follow(event, ticks),
        );
        followed.unwrap_or(Ok(0)).unwrap_or_else(|end| self.end_on_another_thread(end)).into()
    }

    /// The answer for `Tool::fast_event`. The caller reads the clock first, so that the rest overlaps with the reading.
    #[doc(hidden)]
    #[inline(always)]
    pub fn follow_fast(&self, event: FastEvent<'_>, now: u64) -> Option<KernelId> {
        let followed = self.threads.with_if_cached(
            #[inline(always)]
            |thread| thread.follow_fast(event, now),
        );
        followed.flatten().map(KernelId)
    }

    #[inline(always)]
    fn on_this_thread<R>(&self, work: impl FnOnce(&mut Thread<F>) -> R) -> Option<R> {
        self.threads.with_made(|index| (self.make)(index), work)
    }

    #[cold]
    fn end_on_another_thread(&self, end: End) -> u64 {
        let mut is_closed = false;
        while !is_closed {
            // A region or copy has no id, so the end is the newest one's. The loop repeats if that frame's own thread
            // closes it first.
            let mut newest = None;
            self.threads.visit_all(|thread| newest = newest.max(thread.find(end)));
            if newest.is_none() {
                self.warn_of_stray_end(end.kind);
                break;
            }
            self.threads.visit_all(|thread| {
                let is_meant = !is_closed && thread.find(end) == newest;
                is_closed |= is_meant && thread.end(end, false);
            });
        }
        0
    }

    fn warn_of_stray_end(&self, kind: FrameType) {
        // A worker may end what its parent has begun.
        if entry::is_worker() {
            return;
        }
        if kind != FrameType::Region {
            return warnings::count(warnings::END_WITHOUT_BEGIN);
        }
        let mut last = self.with(|_, stack| stack.last_closed_region()).flatten();
        self.threads.visit_all(|thread| last = last.take().or_else(|| thread.stack.last_closed_region()));
        warnings::count_with_details(warnings::POP_WITHOUT_PUSH, || {
            let last = last.map(|name| format!("; the last region closed before it was \"{name}\""));
            format!("{}{}", warnings::POP_WITHOUT_PUSH, last.unwrap_or_default())
        });
    }

    /// Runs `work` on this thread's follower. `None` if the call interrupted another on this thread.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut F, &mut Stack<F>) -> R) -> Option<R> {
        self.on_this_thread(
            #[inline(always)]
            |thread| work(&mut thread.follower, &mut thread.stack),
        )
    }

    /// Runs `work` on every thread's follower in turn, pausing that thread meanwhile.
    pub fn visit(&self, mut work: impl FnMut(&mut F, &mut Stack<F>)) {
        self.threads.visit_all(|thread| work(&mut thread.follower, &mut thread.stack));
    }

    /// Call this at the start of a report. Returns the names of the open frames, outermost first.
    /// Unless the report is partial, the frames are closed.
    pub fn report(&self, occasion: Occasion) -> Vec<String> {
        let mut names = Vec::new();
        self.threads.visit_all(|thread| {
            names.extend(thread.stack.open.iter().map(|frame| thread.stack.describe(frame)));
            if occasion != Occasion::Snapshot {
                thread.warn_of_missing_ends(0);
            }
            if occasion.partial_cause().is_none() {
                thread.close_all();
            }
        });
        // A tool that is short of memory may have missed the ends of these frames.
        if occasion.partial_cause().is_none() && !allocator::is_short() {
            warnings::warn_of_open_frames(&names);
        }
        names
    }
}
