//! One thread's part of the timeline: the events that wait to be written.

use super::events::{self, Encoder, Quoted, Subject};
use super::file::TraceFile;
use super::time::ThreadClock;
use kokkoscope_common::frames::{Ending, Follower, Frame, Stack};
use kokkoscope_common::{Event, FrameType, Label, Pace};
use serde_json::Value;
use std::sync::Arc;

/// A buffer of this size stays in the processor's cache.
pub const BATCH_BYTES: usize = 1 << 17;

pub struct Track {
    file: Arc<TraceFile>,
    pub number: u32,
    pub clock: ThreadClock,
    pub encoder: Encoder,
    /// The arguments to show with the kernel that is about to begin.
    pub next_args: Option<Value>,
    /// Regions are paced apart, so that a flood of kernels does not hold them back.
    paces: [Pace; 2],
}

/// The text for a label, and for the type of frame that it first came with.
#[derive(Default)]
pub struct Name(Quoted, Option<FrameType>, Subject);

#[derive(Default)]
pub struct Slice {
    start_ns: u64,
    /// Boxed, since each frame is moved twice and few have them.
    pub details: Option<Box<Details>>,
}

/// What a slice needs beyond its label's text, when the frame has args, or is of another type.
pub struct Details {
    subject: Subject,
    pub copy_name: Option<String>,
}

impl Track {
    pub fn new(file: &Arc<TraceFile>) -> Self {
        let (number, clock) = (file.new_track(), ThreadClock::new(file.clock));
        let encoder = Encoder::new(file.rank, number, &format!("thread {number}"));
        Self { file: Arc::clone(file), number, clock, encoder, next_args: None, paces: Default::default() }
    }

    /// A time at which an arrow leaves the open kernel or copy, or else a new instant. Perfetto
    /// ties an arrow to the slice that began last, even if that one has ended.
    pub fn arrow_start_ns(&mut self, stack: &Stack<Self>) -> u64 {
        match stack.open().last() {
            Some(frame) if frame.kind != FrameType::Region => frame.note.start_ns + 1,
            _ => {
                let now_ns = self.clock.now_ns();
                self.encoder.slice(&Subject::new("launch", "launch"), now_ns, now_ns + 2);
                self.write_if_due(false, now_ns, stack, None);
                now_ns + 1
            }
        }
    }

    pub fn mark(&mut self, name: &str, stack: &Stack<Self>) {
        let now_ns = self.clock.now_ns();
        self.encoder.instant(&Subject::new(name, "marker"), now_ns);
        self.write_if_due(true, now_ns, stack, None);
    }

    /// Call this after each event. Returns the time after the write, if there was one.
    #[inline(always)]
    pub fn write_if_due(
        &mut self,
        is_landmark: bool,
        now_ns: u64,
        stack: &Stack<Self>,
        newest: Option<&Frame<Slice>>,
    ) -> Option<u64> {
        let (pace, is_full) = (usize::from(is_landmark), self.encoder.text.len() >= BATCH_BYTES);
        (is_full || self.paces[pace].allows_write(now_ns)).then(|| {
            self.write(stack, newest);
            let later_ns = self.clock.now_ns();
            if !is_full {
                self.paces[pace].charge(now_ns, later_ns);
            }
            later_ns
        })
    }

    /// `newest` is open too, but not yet on the stack.
    #[cold]
    pub fn write(&mut self, stack: &Stack<Self>, newest: Option<&Frame<Slice>>) {
        let mut open = Vec::new();
        for frame in stack.open().iter().chain(newest) {
            self.encoder.open_slice(&mut open, subject(frame, stack), frame.note.start_ns);
        }
        self.file.write(self.number, &mut self.encoder.text, open);
    }
}

#[inline(always)]
fn subject<'a>(frame: &'a Frame<Slice>, stack: &'a Stack<Track>) -> &'a Subject {
    frame.note.details.as_ref().map_or(&stack.labels.value(frame.label).2, |details| &details.subject)
}

impl Follower for Track {
    type Name = Name;
    type Note = Slice;

    fn name(&mut self, kind: FrameType, label: Label<'_>) -> Name {
        let quoted = Quoted::new(&label.name());
        let subject = Subject::with_args(&quoted, kind.name(), None);
        Name(quoted, Some(kind), subject)
    }

    #[inline(always)]
    fn opened(&mut self, frame: &mut Frame<Slice>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (Name(quoted, usual_kind, _), kind) = (stack.labels.value(frame.label), frame.kind);
        if let Event::BeginCopy(copy) = begin {
            let name = format!("copy {} to {}", copy.from.label.name(), copy.to.label.name());
            let subject =
                Subject::with_args(&Quoted::new(&name), kind.name(), Some(&events::copy_args(copy)));
            frame.note.details = Some(Box::new(Details { subject, copy_name: Some(name) }));
        } else if self.next_args.is_some() || *usual_kind != Some(kind) {
            let subject = Subject::with_args(quoted, kind.name(), self.next_args.take().as_ref());
            frame.note.details = Some(Box::new(Details { subject, copy_name: None }));
        }
        if !frame.is_folded {
            let now_ns = self.clock.now_ns();
            frame.note.start_ns = now_ns;
            // The write is no part of the frame.
            frame.note.start_ns =
                self.write_if_due(kind == FrameType::Region, now_ns, stack, Some(frame)).unwrap_or(now_ns);
        }
    }

    #[inline(always)]
    fn closed(&mut self, frame: Frame<Slice>, ending: Ending, stack: &mut Stack<Self>) {
        if frame.is_folded {
            return;
        }
        let (subject, start_ns, now_ns) = (subject(&frame, stack), frame.note.start_ns, self.clock.now_ns());
        if ending.position == stack.open().len() {
            self.encoder.slice(subject, start_ns, now_ns);
        } else {
            self.encoder.overlapping_slice(subject, frame.id, start_ns, now_ns);
        }
        self.write_if_due(frame.kind == FrameType::Region, now_ns, stack, None);
    }

    fn thread_ended(&mut self, stack: &mut Stack<Self>) {
        self.write(stack, None);
    }

    fn thread_replaced(&mut self) {
        self.file.write(self.number, &mut self.encoder.text, Vec::new());
        *self = Self::new(&self.file);
    }
}
