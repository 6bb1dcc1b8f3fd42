//! One thread's open frames, as a tool sees them.

use crate::label_table::{LabelId, LabelTable};
use crate::label_text::UnmeasuredLabel;
use crate::runtime::allocator;
use crate::{DeviceId, Event, FrameType, KernelId, Label, warnings};

/// How many frames of one thread are told apart. Deeper ones fold into one row.
pub const MAX_DEPTH: usize = 512;

/// Stands for the labels that a [`Follower`] had no room for.
pub const OTHER_LABELS: (LabelId, &str) = (0, "[other labels]");
pub(super) const DEEPER_FRAMES: LabelId = 1;
const TOO_MANY_LABELS: &str =
    "a thread has more than 200000 distinct rows or 64 MiB of labels; the rest fold into [other labels]";

/// The id of [`OTHER_LABELS`], with a warning. A lack of memory has a warning of its own.
pub fn fold_label() -> LabelId {
    if !allocator::is_short() {
        warnings::count(TOO_MANY_LABELS);
    }
    OTHER_LABELS.0
}

/// A kernel, region, copy or fence that has begun.
#[non_exhaustive]
pub struct Frame<T> {
    /// The type of the frame.
    pub kind: FrameType,
    /// The id of its label in [`Stack::labels`]. A copy has the label of its destination.
    pub label: LabelId,
    /// Unique among the open frames.
    pub id: u64,
    /// Whether the frame is too deep to be kept. Such a frame is labelled `[deeper frames]`, and closes with a default
    /// note.
    pub is_folded: bool,
    /// What the tool keeps with the frame.
    pub note: T,
}

/// How a frame closes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Ending {
    /// Where the frame was in [`Stack::open`]. Frames that are there now began later, and outlast it.
    pub position: usize,
    /// Whether the calling thread is the one that opened it.
    pub is_on_own_thread: bool,
    /// The [clock](crate::clock::ticks) when the end came, for a follower that
    /// [`TIMES_FRAMES`](Follower::TIMES_FRAMES).
    pub ticks: u64,
}

/// What a tool does with the frames of one thread.
#[allow(unused_variables, reason = "the parameter names document the calls")]
#[rustfmt::skip]
pub trait Follower: Send + Sized + 'static {
    /// What is worked out once for each label.
    type Name: Default + Send;
    /// What is kept in each open frame.
    type Note: Default + Send;
    /// Whether label ids must last. If not, they change when very many labels have come.
    const KEEPS_LABELS: bool = false;
    /// Whether to read the clock at each end, before anything else.
    const TIMES_FRAMES: bool = false;

    /// Works out the name of a label that is new to the thread.
    fn name(&mut self, kind: FrameType, label: Label<'_>) -> Self::Name { Self::Name::default() }
    /// If labels are kept: whether to take a new one, or to have it count as [`OTHER_LABELS`].
    fn takes_label(&mut self, kind: FrameType, labels: &LabelTable<Self::Name>) -> bool { true }
    /// `begin` opens `frame`, inside those of `stack`.
    fn opened(&mut self, frame: &mut Frame<Self::Note>, begin: Event<'_>, stack: &mut Stack<Self>) {}
    /// `frame` has left `stack`.
    fn closed(&mut self, frame: Frame<Self::Note>, ending: Ending, stack: &mut Stack<Self>) {}
    /// The fast path of `opened`, at the time `now`. It returns the frame's label and note, or changes nothing.
    #[doc(hidden)]
    fn opened_fast(&mut self, begin: (FrameType, UnmeasuredLabel<'_>, DeviceId), now: u64, stack: &Stack<Self>) -> Option<(LabelId, Self::Note)> { None }
    /// The fast path of `closed`, for the innermost frame. If it returns false, it has changed nothing.
    #[doc(hidden)]
    fn closed_fast(&mut self, kind: FrameType, frame: &Frame<Self::Note>, now: u64) -> bool { false }
    /// Takes any other event. Returns the id of a section that it creates.
    fn happened(&mut self, event: Event<'_>, stack: &mut Stack<Self>) -> KernelId { KernelId::default() }
    /// The thread has ended. Another may still close its frames.
    fn thread_ended(&mut self, stack: &mut Stack<Self>) {}
    /// A new thread takes this follower over, with no frame open.
    fn thread_replaced(&mut self) {}
}

/// The open frames of one thread, and its labels.
pub struct Stack<F: Follower> {
    pub(super) open: Vec<Frame<F::Note>>,
    /// The labels of the frames, and any that were [interned](Self::intern).
    pub labels: LabelTable<F::Name>,
    pub(super) last_closed: Option<LabelId>,
}

impl<F: Follower> Stack<F> {
    pub(super) fn new(follower: &mut F) -> Self {
        let mut labels = LabelTable::default();
        for label in [OTHER_LABELS.1, warnings::DEEPER_FRAMES].map(|text| Label::new(text.as_bytes())) {
            labels.insert(label, follower.name(FrameType::Region, label));
        }
        Self { open: Vec::new(), labels, last_closed: None }
    }

    /// The frames, outermost first.
    #[inline(always)]
    pub fn open(&self) -> &[Frame<F::Note>] {
        &self.open
    }

    /// The note of the frame at this position.
    pub fn note(&mut self, position: usize) -> &mut F::Note {
        &mut self.open[position].note
    }

    /// The id of any label, such as a view's.
    #[inline(always)]
    pub fn intern(&mut self, follower: &mut F, kind: FrameType, label: Label<'_>) -> LabelId {
        self.labels.find(label).unwrap_or_else(|| self.add_label(follower, kind, label))
    }

    #[cold]
    fn add_label(&mut self, follower: &mut F, kind: FrameType, label: Label<'_>) -> LabelId {
        if F::KEEPS_LABELS && !follower.takes_label(kind, &self.labels) {
            return fold_label();
        }
        if !F::KEEPS_LABELS && self.labels.is_full_cache() {
            let old = std::mem::replace(&mut self.labels, Self::new(follower).labels);
            let of_frames = self.open.iter_mut().map(|frame| (frame.kind, &mut frame.label));
            for (kind, id) in of_frames.chain(self.last_closed.as_mut().map(|id| (FrameType::Region, id))) {
                let (label, new) = (old.label(*id), &mut self.labels);
                *id = new.find(label).unwrap_or_else(|| new.insert(label, follower.name(kind, label)));
            }
        }
        self.labels.insert(label, follower.name(kind, label))
    }

    pub(super) fn describe(&self, frame: &Frame<F::Note>) -> String {
        let name = self.labels.label(frame.label).name();
        if frame.kind == FrameType::Copy { format!("copy to {name}") } else { name }
    }

    pub(super) fn last_closed_region(&self) -> Option<String> {
        self.last_closed.map(|id| self.labels.label(id).name())
    }
}
