//! A thread's frames, from their begin until they are written.
//!
//! An event only copies its label. Names are looked up and text is made a batch at a time, where
//! the processor can overlap the work for several frames.

use crate::events::{Edge, Encoder};
use crate::names::Names;
use kokkoscope_common::{FrameType, Label};
use serde_json::Value;
use std::ops::Range;

/// About how much a slice's text has beside its name.
const SLICE_BYTES: usize = 80;

pub struct Frame {
    pub kind: FrameType,
    pub id: u64,
    pub start_ns: u64,
    end_ns: u64,
    state: State,
    /// In `Frames::labels`.
    label: Range<usize>,
    args: Option<Box<Value>>,
}

#[derive(PartialEq)]
enum State {
    Open,
    Ended,
    /// It ended before a frame that began later. Perfetto would drop one of the two from a track.
    Overlapping,
}

#[derive(Default)]
pub struct Frames {
    /// In the order of their begins.
    batch: Vec<Frame>,
    /// Positions in `batch`, outermost first.
    open: Vec<usize>,
    labels: Vec<u8>,
    /// About how much text the frames begun since the last batch will make.
    bytes: usize,
    names: Names,
}

impl Frames {
    #[inline(always)]
    pub fn begin(
        &mut self,
        kind: FrameType,
        label: Label<'_>,
        args: Option<Box<Value>>,
        id: u64,
        start_ns: u64,
    ) {
        let start = self.labels.len();
        self.labels.extend_from_slice(label.bytes());
        self.bytes += label.bytes().len() + if args.is_some() { 4 * SLICE_BYTES } else { SLICE_BYTES };
        self.open.push(self.batch.len());
        let label = start..self.labels.len();
        self.batch.push(Frame { kind, id, start_ns, end_ns: 0, state: State::Open, label, args });
    }

    pub fn newest(&mut self) -> Option<&mut Frame> {
        self.batch.last_mut()
    }

    /// Ends the innermost frame that is meant, and returns its type.
    #[inline(always)]
    pub fn end(&mut self, is_meant: impl Fn(&Frame) -> bool, now_ns: u64) -> Option<FrameType> {
        let is_meant = |position: &usize| is_meant(&self.batch[*position]);
        let (position, state) = match self.open.pop_if(|position| is_meant(position)) {
            Some(position) => (position, State::Ended),
            None => (self.open.remove(self.open.iter().rposition(is_meant)?), State::Overlapping),
        };
        let frame = &mut self.batch[position];
        (frame.state, frame.end_ns) = (state, now_ns);
        Some(frame.kind)
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    #[inline]
    pub fn waiting_bytes(&self) -> usize {
        self.bytes
    }

    pub fn innermost(&self) -> Option<&Frame> {
        self.open.last().map(|&position| &self.batch[position])
    }

    /// Outermost first.
    pub fn open(&self) -> impl Iterator<Item = (FrameType, Label<'_>)> + Clone {
        let frames = self.open.iter().map(|&position| &self.batch[position]);
        frames.map(|frame| (frame.kind, Label::new(&self.labels[frame.label.clone()])))
    }

    /// Hands the ended frames to `encoder`, and returns the text for the open ones.
    pub fn encode(&mut self, encoder: &mut Encoder) -> Vec<u8> {
        let mut open_text = Vec::new();
        for Frame { kind, id, start_ns, end_ns, state, label, args } in &self.batch {
            self.names.with_subject(
                &self.labels[label.clone()],
                *kind,
                args.as_deref(),
                #[inline(always)]
                |subject| match state {
                    State::Open => encoder.open_slice(&mut open_text, subject, *start_ns),
                    State::Ended => encoder.slice(subject, *start_ns, *end_ns),
                    State::Overlapping => {
                        encoder.span_edge(subject, Edge::Start, *id, *start_ns);
                        encoder.span_edge(subject, Edge::Stop, *id, *end_ns);
                    }
                },
            );
        }
        self.keep_only_open();
        open_text
    }

    fn keep_only_open(&mut self) {
        self.batch.retain(|frame| frame.state == State::Open);
        self.open.clear();
        self.open.extend(0..self.batch.len());
        let mut kept = 0;
        for frame in &mut self.batch {
            self.labels.copy_within(frame.label.clone(), kept);
            frame.label = kept..kept + frame.label.len();
            kept = frame.label.end;
        }
        self.labels.truncate(kept);
        self.bytes = 0;
    }
}
