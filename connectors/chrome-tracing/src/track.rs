//! One thread's part of the timeline: its open frames, and events that wait to be written.

use crate::events::{Encoder, Subject};
use crate::file::TraceFile;
use crate::frames::{Frame, Frames};
use crate::time::ThreadClock;
use kokkoscope_common::{FrameType, Label, MAX_DEPTH, Pace, warnings};
use serde_json::Value;
use std::sync::Arc;

/// A buffer of this size stays in the processor's cache.
const BATCH_BYTES: usize = 1 << 17;
/// The id of a frame has the number of its track above these bits.
const SERIAL_BITS: u32 = 36;
/// The id of a frame that was too deep to keep.
pub const NOT_KEPT: u64 = 1;

pub struct Track {
    file: Arc<TraceFile>,
    pub number: u32,
    pub clock: ThreadClock,
    pub encoder: Encoder,
    frames: Frames,
    /// Open regions and copies past `MAX_DEPTH`.
    too_deep: u64,
    serial: u64,
    /// Regions are paced apart, so that a flood of kernels does not hold them back.
    paces: [Pace; 2],
}

/// Whether a frame's end comes without an id.
fn is_scoped(kind: FrameType) -> bool {
    matches!(kind, FrameType::Region | FrameType::Copy)
}

impl Track {
    pub fn new(file: &Arc<TraceFile>) -> Self {
        let number = file.new_track();
        Self {
            file: Arc::clone(file),
            number,
            clock: ThreadClock::new(file.clock),
            encoder: Encoder::new(file.rank, number, &format!("thread {number}")),
            frames: Frames::default(),
            too_deep: 0,
            serial: 0,
            paces: Default::default(),
        }
    }

    /// Returns the frame's id.
    #[inline(always)]
    pub fn begin(&mut self, kind: FrameType, label: Label<'_>, args: Option<Box<Value>>) -> u64 {
        if self.frames.depth() == MAX_DEPTH {
            self.too_deep += u64::from(is_scoped(kind));
            warnings::count("frames nest more than 512 deep; the deeper ones are left out");
            return NOT_KEPT;
        }
        self.serial = (self.serial + 1) % (1 << SERIAL_BITS);
        let id = u64::from(self.number) << SERIAL_BITS | self.serial;
        let start_ns = self.clock.now_ns();
        self.frames.begin(kind, label, args, id, start_ns);
        if let Some(later_ns) = self.write_if_due(kind == FrameType::Region, start_ns)
            && let Some(frame) = self.frames.newest()
        {
            // The write is no part of the frame.
            frame.start_ns = later_ns;
        }
        id
    }

    /// Ends a kernel or fence. False if this track does not have it.
    #[inline]
    pub fn end(&mut self, id: u64) -> bool {
        self.end_innermost(|frame| frame.id == id)
    }

    /// Ends the innermost region or copy. False if none is open.
    pub fn end_scope(&mut self, kind: FrameType) -> bool {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return true;
        }
        self.end_innermost(|frame| frame.kind == kind)
    }

    #[inline(always)]
    fn end_innermost(&mut self, is_meant: impl Fn(&Frame) -> bool) -> bool {
        let now_ns = self.clock.now_ns();
        let Some(kind) = self.frames.end(is_meant, now_ns) else { return false };
        self.write_if_due(kind == FrameType::Region, now_ns);
        true
    }

    /// Ends the regions and copies of a thread that has ended. False if kernels stay open, which
    /// another thread may end.
    pub fn retire(&mut self) -> bool {
        self.too_deep = 0;
        while self.end_innermost(|frame| is_scoped(frame.kind)) {}
        self.write();
        self.frames.depth() == 0
    }

    pub fn end_all(&mut self) {
        self.too_deep = 0;
        while self.end_innermost(|_| true) {}
    }

    pub fn open_frames(&self) -> impl Iterator<Item = (FrameType, Label<'_>)> + Clone {
        self.frames.open()
    }

    /// A time at which an arrow leaves the open kernel or copy, or else a new instant. Perfetto
    /// ties an arrow to the slice that began last, even if that one has ended.
    pub fn arrow_start_ns(&mut self) -> u64 {
        match self.frames.innermost() {
            Some(frame) if frame.kind != FrameType::Region => frame.start_ns + 1,
            _ => {
                let now_ns = self.clock.now_ns();
                self.encoder.slice(&Subject::new("launch", "launch"), now_ns, now_ns + 2);
                self.write_if_due(false, now_ns);
                now_ns + 1
            }
        }
    }

    pub fn mark(&mut self, name: &str) {
        let now_ns = self.clock.now_ns();
        self.encoder.instant(&Subject::new(name, "marker"), now_ns);
        self.write_if_due(true, now_ns);
    }

    /// Call it after each event. Returns the time after the write, if there was one.
    #[inline]
    pub fn write_if_due(&mut self, is_landmark: bool, now_ns: u64) -> Option<u64> {
        let pace = usize::from(is_landmark);
        let is_full = self.encoder.text.len() + self.frames.waiting_bytes() >= BATCH_BYTES;
        (is_full || self.paces[pace].allows_write(now_ns)).then(|| {
            self.write();
            let later_ns = self.clock.now_ns();
            if !is_full {
                self.paces[pace].charge(now_ns, later_ns);
            }
            later_ns
        })
    }

    #[cold]
    pub fn write(&mut self) {
        let open = self.frames.encode(&mut self.encoder);
        self.file.write(self.number, &mut self.encoder.text, open);
    }
}
