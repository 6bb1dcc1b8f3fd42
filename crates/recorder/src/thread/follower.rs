//! The general path of the begins and ends of Kokkos's frames.

use super::gaps::Edge;
use super::tree::{Key, Kind, Node};
use super::{OpenCall, Thread, context};
use crate::metrics;
use crate::row::{MAX_LABEL_BYTES, MAX_ROWS};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{Ending, Follower, Frame, LabelId, LabelTable, Stack, UnmeasuredLabel};
use kokkoscope_common::runtime::table_limit;
use kokkoscope_common::{Backend, DeepCopy, DeviceId, Event, FrameType, Label};

impl Follower for Thread {
    /// Each label remembers the node that it had last time.
    type Name = u32;
    type Note = OpenCall;
    const KEEPS_LABELS: bool = true;
    const TIMES_FRAMES: bool = true;

    fn takes_label(&mut self, kind: FrameType, labels: &LabelTable<u32>) -> bool {
        let is_region = kind == FrameType::Region;
        self.labels_of_work += usize::from(!is_region);
        self.has_room(is_region)
            && (is_region || self.labels_of_work <= table_limit(MAX_ROWS))
            && labels.text_bytes() < MAX_LABEL_BYTES
    }

    #[inline(always)]
    fn opened(&mut self, frame: &mut Frame<OpenCall>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (parent, label): (_, LabelId) = (context(stack.open()), frame.label);
        let kind = match begin {
            Event::BeginFence(fence) => Kind::Fence(fence.device.sync_reason()),
            Event::BeginCopy(copy) if !frame.is_folded => self.copy_kind(copy, stack),
            _ => Kind::Frame(frame.kind),
        };
        if frame.is_folded {
            // The frame is too deep to keep, so its time stays with its parent and only its call is counted.
            // All deeper regions share one node.
            let (above, now, rows) = (self.tree.node(parent).key, ticks(), self.tree.nodes.len());
            if (above.label, above.kind) == (label, kind) {
                self.tree.node(parent).stats.slice(now, now, rows).calls += 1;
                return;
            }
            let node = self.find_node(Key { parent, label, kind }, stack);
            self.tree.add_call(node, now, now);
            return;
        }
        let node = self.find_node(Key { parent, label, kind }, stack);
        let Node { open_bytes, metrics, is_on_gpu, .. } = self.tree.node(node);
        metrics::measure(&begin, metrics);
        match begin {
            Event::BeginKernel(kernel) => *is_on_gpu = kernel.device.backend() == Backend::Cuda,
            Event::BeginCopy(copy) => {
                *open_bytes = copy.bytes_moved();
                *is_on_gpu = [copy.to, copy.from].iter().any(|end| end.space.bytes() == b"Cuda");
            }
            _ => {}
        }
        frame.note = OpenCall::new(kind, (node, parent), self.start_call(node, frame.kind));
    }

    #[inline(always)]
    fn opened_fast(
        &mut self,
        begin: (FrameType, UnmeasuredLabel<'_>, DeviceId),
        now: u64,
        stack: &Stack<Self>,
    ) -> Option<(LabelId, OpenCall)> {
        self.begin_as_guessed(begin, now, stack)
    }

    #[inline(always)]
    fn closed_fast(&mut self, kind: FrameType, frame: &Frame<OpenCall>, now: u64) -> bool {
        self.end_as_guessed(kind, frame, now)
    }

    #[inline(always)]
    fn closed(&mut self, frame: Frame<OpenCall>, ending: Ending, stack: &mut Stack<Self>) {
        let mut now = ending.ticks;
        if frame.is_folded {
            return;
        }
        let is_sampled = self.is_sample_due(now) && ending.is_on_own_thread;
        if is_sampled && frame.kind != FrameType::Region {
            now = self.sample_work(frame.note, now);
        }
        self.count_end(frame.kind, now);
        if frame.kind == FrameType::Region && self.is_in_gap() {
            let gap = self.gap_before(Edge::end(frame.note.node), ending.is_on_own_thread);
            if is_sampled {
                now = self.sample_gap(gap, now);
            }
            self.end_gap(gap, now);
        }
        let node = self.end_call(frame.note, now);
        if frame.kind == FrameType::Copy {
            node.stats.add_bytes(node.open_bytes);
        }
        if ending.position < stack.open().len() {
            self.move_up(ending.position, now, stack);
        }
    }
}

impl Thread {
    fn copy_kind(&mut self, DeepCopy { to, from, .. }: DeepCopy<'_>, stack: &mut Stack<Self>) -> Kind {
        let ends = [to.space.bytes(), from.space.bytes(), from.label.bytes()];
        Kind::Copy(ends.map(|end| stack.intern(self, FrameType::Copy, Label::new(end))))
    }

    /// Moves the frames that outlast their parent up beside it, since a tree cannot hold an overlap.
    #[cold]
    fn move_up(&mut self, first: usize, now: u64, stack: &mut Stack<Self>) {
        let latest = self.latest;
        for position in first..stack.open().len() {
            let (parent, mut call) = (context(&stack.open()[..position]), stack.open()[position].note);
            let (rows, old) = (self.tree.nodes.len(), self.tree.node(call.node));
            if call.node != latest {
                // The old node may have children, so it keeps the time up to now, which includes theirs.
                let start = std::mem::replace(&mut call.start, now);
                old.stats.slice(start, now, rows).total += now.saturating_sub(start);
            }
            let (key, bytes, called_at) = (Key { parent, ..old.key }, old.open_bytes, old.stack);
            call.node = self.find_node(key, stack);
            // Unwinding here finds the end of the parent, so the new node takes the old one's stack.
            let new = self.tree.node(call.node);
            (new.open_bytes, new.stack) = (bytes, called_at);
            *stack.note(position) = OpenCall::new(key.kind, (call.node, parent), call.start);
        }
    }
}
