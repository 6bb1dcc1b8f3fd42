//! The memory that queued work and messages in flight may still use.

use super::Step;
use super::history::{History, Record};
use super::messages::Message;
use super::queues::Queues;
use crate::call_site::CallSite;
use crate::events::Instance;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub const MOST_SPANS: usize = 1024;

/// Bytes that one operation uses as a whole.
#[derive(Clone)]
pub struct Span {
    pub bytes: Range<usize>,
    pub is_written: bool,
    pub site: Arc<CallSite>,
    pub work: Work,
}

#[derive(Clone)]
pub enum Work {
    Copy(Instance, Step),
    /// The result of a reduction or a scan.
    Result(Instance, Step),
    Message(Arc<Message>),
}

impl Span {
    pub fn position_in_queue(&self) -> Option<(Instance, Step)> {
        match self.work {
            Work::Copy(instance, step) | Work::Result(instance, step) => Some((instance, step)),
            Work::Message(_) => None,
        }
    }

    pub fn is_pending(&self, queues: &Queues) -> bool {
        match &self.work {
            Work::Copy(instance, step) | Work::Result(instance, step) => queues.is_pending(*instance, *step),
            Work::Message(message) => message.is_in_flight(),
        }
    }

    /// Returns the first of these bytes on which the span conflicts with a read or a write of them.
    #[inline]
    pub fn conflict(&self, bytes: &Range<usize>, is_write: bool) -> Option<usize> {
        let first = self.bytes.start.max(bytes.start);
        (first < self.bytes.end.min(bytes.end) && (is_write || self.is_written)).then_some(first)
    }
}

/// An access of queued work or of a message, which on a GPU may not have happened yet.
#[derive(Clone)]
pub enum QueuedAccess {
    Kernel(Instance, Record),
    Span(Span),
}

/// What may still use one block, or the memory outside all blocks.
#[derive(Default)]
pub struct Pending {
    pub histories: Vec<Arc<History>>,
    pub spans: Vec<Span>,
    /// MPI or another instance has used the block, so every launch records its accesses to it.
    pub is_exchanged: bool,
    /// The block is on the engine's list of busy blocks.
    pub is_listed: bool,
}

impl Pending {
    /// Yields the histories of other instances whose kernels may still use the block, each with its first pending step.
    pub fn busy_histories<'a>(
        &'a self,
        queues: &'a Queues,
        own: Option<Instance>,
    ) -> impl Iterator<Item = (&'a Arc<History>, Step)> {
        self.histories.iter().filter(move |it| Some(it.instance) != own).filter_map(|history| {
            let first = queues.first_pending(history.instance)?;
            (history.last_launch.load(Relaxed) >= first).then_some((history, first))
        })
    }

    pub fn busy_spans<'a>(
        &'a self,
        queues: &'a Queues,
        own: Option<Instance>,
    ) -> impl Iterator<Item = &'a Span> {
        let is_of_other = move |span: &Span| span.position_in_queue().is_none_or(|(it, _)| Some(it) != own);
        self.spans.iter().rev().filter(move |span| is_of_other(span) && span.is_pending(queues))
    }
}
