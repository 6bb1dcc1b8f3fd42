//! A thread's frames, from their begin until they are written.
//!
//! An event only copies its label. Names are looked up and text is made a batch at a time, where
//! the processor can overlap the work for several frames.

use crate::events::{Edge, Encoder, Quoted, Subject};
use kokkoscope_common::{FrameType, Label, LabelMap};
use serde_json::Value;
use std::ops::Range;

/// About how much a slice's text has beside its name.
const SLICE_BYTES: usize = 80;

pub struct Frame {
    pub kind: FrameType,
    pub id: u64,
    pub start_ns: u64,
    /// In `Frames::labels`.
    label: Range<usize>,
    args: Option<Box<Value>>,
}

#[derive(Default)]
pub struct Frames {
    /// Outermost first.
    pub open: Vec<Frame>,
    /// Each with the time of its end.
    ended: Vec<(Frame, u64)>,
    /// Those that ended before a frame that began later. Perfetto would drop one of the two from a track.
    overlapping: Vec<(Frame, u64)>,
    labels: Vec<u8>,
    /// About how much text the frames begun since the last batch will make.
    bytes: usize,
    names: LabelMap<Name>,
}

/// A label, and the subject for the type of frame that it first came with.
struct Name {
    quoted: Quoted,
    kind: FrameType,
    subject: Subject,
}

impl Frames {
    #[inline(always)]
    pub fn begin(
        &mut self,
        kind: FrameType,
        label: Label<'_>,
        args: Option<Box<Value>>,
        id: u64,
    ) -> &mut Frame {
        let start = self.labels.len();
        self.labels.extend_from_slice(label.bytes());
        self.bytes += label.bytes().len() + if args.is_some() { 4 * SLICE_BYTES } else { SLICE_BYTES };
        let position = self.open.len();
        self.open.push(Frame { kind, id, start_ns: 0, label: start..self.labels.len(), args });
        &mut self.open[position]
    }

    /// Ends the innermost frame that is meant, and returns its type.
    #[inline(always)]
    pub fn end(&mut self, is_meant: impl Fn(&Frame) -> bool, now_ns: u64) -> Option<FrameType> {
        let (frame, list) = match self.open.pop_if(|frame| is_meant(frame)) {
            Some(frame) => (frame, &mut self.ended),
            None => (self.open.remove(self.open.iter().rposition(is_meant)?), &mut self.overlapping),
        };
        let kind = frame.kind;
        list.push((frame, now_ns));
        Some(kind)
    }

    #[inline]
    pub fn waiting_bytes(&self) -> usize {
        self.bytes
    }

    pub fn open_names(&self) -> impl Iterator<Item = String> {
        self.open.iter().map(|frame| Label::new(&self.labels[frame.label.clone()]).name())
    }

    /// Hands the ended frames to `encoder`, and returns the text for the open ones.
    pub fn encode(&mut self, encoder: &mut Encoder) -> Vec<u8> {
        let Self { open, ended, overlapping, labels, names, .. } = self;
        for (frame, end_ns) in &*ended {
            with_subject(names, labels, frame, |subject| encoder.slice(subject, frame.start_ns, *end_ns));
        }
        ended.clear();
        for (frame, end_ns) in overlapping.drain(..) {
            with_subject(names, labels, &frame, |subject| {
                encoder.span_edge(subject, Edge::Start, frame.id, frame.start_ns);
                encoder.span_edge(subject, Edge::Stop, frame.id, end_ns);
            });
        }
        let (mut text, mut kept) = (Vec::new(), 0);
        for frame in open {
            with_subject(names, labels, frame, |subject| {
                encoder.open_slice(&mut text, subject, frame.start_ns)
            });
            labels.copy_within(frame.label.clone(), kept);
            frame.label = kept..kept + frame.label.len();
            kept = frame.label.end;
        }
        labels.truncate(kept);
        self.bytes = 0;
        text
    }
}

#[inline(always)]
fn with_subject(names: &mut LabelMap<Name>, labels: &[u8], frame: &Frame, write: impl FnOnce(&Subject)) {
    let name = names.get(Label::new(&labels[frame.label.clone()]), |label| {
        let quoted = Quoted::new(&label.name());
        Name { subject: Subject::with_args(&quoted, frame.kind.name(), None), quoted, kind: frame.kind }
    });
    match frame.args.as_deref() {
        None if name.kind == frame.kind => write(&name.subject),
        args => write(&Subject::with_args(&name.quoted, frame.kind.name(), args)),
    }
}
