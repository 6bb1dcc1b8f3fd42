//! Times one thread's frames into its call tree.

use crate::metrics;
use crate::tree::{Key, Kind, MAX_LABEL_BYTES, MAX_ROWS, Node, ROOT, Site, Tree};
use kokkoscope_common::boundary::table_limit;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{Ending, Follower, Frame, LabelId, LabelTable, Stack, fold_label};
use kokkoscope_common::{Allocation, DeepCopy, Event, FrameType, Label};

#[derive(Default)]
pub struct Thread {
    pub index: u32,
    tree: Tree,
    /// The node that was looked up last.
    latest: u32,
    labels_of_work: usize,
    open_kernels: u32,
    kernels_open_since: u64,
    kernel_ticks: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Timed {
    start: u64,
    node: u32,
    /// The parent of what happens inside: the node itself, unless it is a fence.
    context: u32,
}

/// A thread's results, with its open frames timed up to now.
pub struct ThreadSnapshot {
    pub index: u32,
    pub nodes: Vec<Node>,
    pub labels: LabelTable<u32>,
    pub kernel_ticks: u64,
}

#[inline(always)]
fn context(open: &[Frame<Timed>]) -> u32 {
    open.last().map_or(ROOT, |frame| frame.note.context)
}

impl Thread {
    pub fn new(index: usize) -> Self {
        Self { index: index as u32, ..Self::default() }
    }

    /// Past `MAX_ROWS` there is room for a quarter more, which new regions do not get. So where
    /// each step has a region of its own name, the work inside keeps its names.
    fn has_room(&self, is_new_region: bool) -> bool {
        let limit = table_limit(MAX_ROWS);
        self.tree.nodes.len() <= if is_new_region { limit } else { limit + limit / 4 }
    }

    /// Finds or makes a node. A label mostly comes under the same parent as last time.
    #[inline(always)]
    fn node(&mut self, key: Key, stack: &mut Stack<Self>) -> u32 {
        let last_time = stack.labels.value_mut(key.label);
        if self.tree.node(*last_time).key != key {
            *last_time = self.look_up(key);
        }
        self.latest = *last_time;
        self.latest
    }

    #[cold]
    fn look_up(&mut self, mut key: Key) -> u32 {
        self.tree.find(key).unwrap_or_else(|| {
            if !self.has_room(false) {
                key.label = fold_label();
                key.kind = if let Kind::Copy(_) = key.kind { Kind::Frame(FrameType::Copy) } else { key.kind };
            }
            self.tree.find(key).unwrap_or_else(|| self.tree.add(key))
        })
    }

    fn copy_kind(&mut self, DeepCopy { to, from, .. }: DeepCopy<'_>, stack: &mut Stack<Self>) -> Kind {
        let ends = [to.space.bytes(), from.space.bytes(), from.label.bytes()];
        Kind::Copy(ends.map(|end| stack.intern(self, FrameType::Copy, Label::new(end))))
    }

    /// Counts an allocation under the open frame.
    #[inline(always)]
    pub fn allocate(&mut self, space: usize, view: Allocation<'_>, stack: &mut Stack<Self>) -> Site {
        let (parent, label) = (context(stack.open()), stack.intern(self, FrameType::Copy, view.label));
        let node = self.node(Key { parent, label, kind: Kind::Allocation(space as u32) }, stack);
        let Node { tally, bytes, .. } = self.tree.node(node);
        (tally.calls, *bytes) = (tally.calls + 1, bytes.saturating_add(view.bytes));
        Site { thread: self.index, node }
    }

    /// Adds what the metrics find in an event to the open frame.
    #[inline(always)]
    pub fn measure(&mut self, event: &Event<'_>, stack: &Stack<Self>) {
        metrics::measure(event, &mut self.tree.node(context(stack.open())).metrics);
    }

    /// The open frame, and whether it is a kernel or copy.
    #[inline]
    pub fn site(&mut self, stack: &Stack<Self>) -> (Site, bool) {
        let node = context(stack.open());
        (Site { thread: self.index, node }, self.tree.node(node).key.kind != Kind::Frame(FrameType::Region))
    }

    /// Frames that outlast the one that they began in move up beside it.
    #[cold]
    fn move_up(&mut self, first: usize, now: u64, stack: &mut Stack<Self>) {
        let latest = self.latest;
        for position in first..stack.open().len() {
            let (parent, mut timed) = (context(&stack.open()[..position]), stack.open()[position].note);
            let old = self.tree.node(timed.node);
            if timed.node != latest {
                // It may have children at its old place, and keeps the time that holds theirs.
                old.tally.total += now.saturating_sub(std::mem::replace(&mut timed.start, now));
            }
            let key = Key { parent, ..old.key };
            timed.node = self.node(key, stack);
            timed.context = if let Kind::Fence(_) = key.kind { parent } else { timed.node };
            *stack.note(position) = timed;
        }
    }

    pub fn snapshot(&self, stack: &Stack<Self>) -> ThreadSnapshot {
        let (mut nodes, now) = (self.tree.nodes.clone(), ticks());
        for Frame { note, .. } in stack.open() {
            nodes[note.node as usize].tally.add_call(now.saturating_sub(note.start));
        }
        let running = if self.open_kernels > 0 { now.saturating_sub(self.kernels_open_since) } else { 0 };
        let (labels, kernel_ticks) = (stack.labels.clone(), self.kernel_ticks + running);
        ThreadSnapshot { index: self.index, nodes, labels, kernel_ticks }
    }
}

impl Follower for Thread {
    /// The node that the label had last time.
    type Name = u32;
    type Note = Timed;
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
    fn opened(&mut self, frame: &mut Frame<Timed>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (parent, label): (_, LabelId) = (context(stack.open()), frame.label);
        let kind = match begin {
            Event::BeginFence(fence) => Kind::Fence(fence.device.sync_reason()),
            Event::BeginCopy(copy) if !frame.is_folded => self.copy_kind(copy, stack),
            _ => Kind::Frame(frame.kind),
        };
        if frame.is_folded {
            // Its time is part of its parent's. A region joins the one that stands for all deeper ones.
            let above = self.tree.node(parent).key;
            if (above.label, above.kind) == (label, kind) {
                return self.tree.node(parent).tally.calls += 1;
            }
            let node = self.node(Key { parent, label, kind }, stack);
            return self.tree.node(node).tally.add_call(0);
        }
        let node = self.node(Key { parent, label, kind }, stack);
        let Node { bytes, metrics, .. } = self.tree.node(node);
        metrics::measure(&begin, metrics);
        if let Event::BeginCopy(copy) = begin {
            *bytes = bytes.saturating_add(copy.bytes);
        }
        // Last, so that our own work is outside the frame.
        frame.note =
            Timed { start: ticks(), node, context: if let Kind::Fence(_) = kind { parent } else { node } };
        if frame.kind.is_kernel() {
            if self.open_kernels == 0 {
                self.kernels_open_since = frame.note.start;
            }
            self.open_kernels += 1;
        }
    }

    #[inline(always)]
    fn closed(&mut self, frame: Frame<Timed>, ending: Ending, stack: &mut Stack<Self>) {
        let now = ending.ticks;
        if frame.is_folded {
            return;
        }
        self.tree.node(frame.note.node).tally.add_call(now.saturating_sub(frame.note.start));
        if frame.kind.is_kernel() {
            self.open_kernels -= 1;
            if self.open_kernels == 0 {
                self.kernel_ticks += now.saturating_sub(self.kernels_open_since);
            }
        }
        if ending.position < stack.open().len() {
            self.move_up(ending.position, now, stack);
        }
    }
}
