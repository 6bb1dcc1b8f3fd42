//! The frames that one thread has open, and their timing.

use crate::device::Launch;
use crate::tree::{Kind, Nodes, ROOT, Tree};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::{DeepCopy, FrameType, MAX_DEPTH, ThreadState, warnings};

/// Kernels, copies and fences keep their names this far below the deepest region.
const MAX_OPEN: usize = MAX_DEPTH + 64;
/// Regions and copies end by their order, not by an id.
const REGION_ID: u64 = u64::MAX;
const COPY_ID: u64 = u64::MAX - 1;
/// For a frame that was too deep to be opened.
pub const UNOPENED_ID: u64 = 0;
/// Ids start with the thread's index, since a kernel may end on another thread.
const SERIAL_BITS: u32 = 44;

/// A node of one thread's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub thread: u32,
    pub node: u32,
}

#[derive(Clone, Copy)]
struct Frame {
    id: u64,
    start: u64,
    node: u32,
    /// The parent of what happens inside: the node itself, unless it is a fence.
    context: u32,
    is_kernel: bool,
}

pub struct Thread {
    index: u32,
    tree: Tree,
    open: Vec<Frame>,
    last_id: u64,
    /// Regions and copies that were too deep to be opened.
    unopened_regions: u64,
    unopened_copies: u64,
    open_kernels: u32,
    kernels_open_since: u64,
    kernel_ticks: u64,
    copy_label: Vec<u8>,
}

/// A thread's results, with its open frames timed up to now.
pub struct ThreadSnapshot {
    pub index: u32,
    pub nodes: Nodes,
    pub open: Vec<u32>,
    pub kernel_ticks: u64,
}

impl ThreadState for Thread {
    fn new(index: usize) -> Self {
        Self {
            index: index as u32,
            tree: Tree::default(),
            open: Vec::new(),
            last_id: (index as u64) << SERIAL_BITS,
            unopened_regions: 0,
            unopened_copies: 0,
            open_kernels: 0,
            kernels_open_since: 0,
            kernel_ticks: 0,
            copy_label: Vec::new(),
        }
    }

    fn thread_ended(&mut self) {
        if !self.open.is_empty() {
            warnings::count("a thread ended inside a region or kernel, which was closed there");
        }
        self.close_all();
    }
}

impl Thread {
    pub fn close_all(&mut self) {
        while let Some(frame) = self.open.pop() {
            self.account(frame, ticks());
        }
        (self.unopened_regions, self.unopened_copies) = (0, 0);
    }

    #[inline(always)]
    fn context(&self) -> u32 {
        self.open.last().map_or(ROOT, |frame| frame.context)
    }

    #[inline(always)]
    fn open_frame(&mut self, kind: Kind, label: &[u8], id: u64) -> u32 {
        let parent = self.context();
        let node = self.tree.child(parent, kind, label);
        let context = if matches!(kind, Kind::Fence(_)) { parent } else { node };
        let is_kernel = matches!(kind, Kind::Frame(frame) if frame.is_kernel());
        // Last, so that our own work is outside the frame.
        let start = ticks();
        if is_kernel {
            if self.open_kernels == 0 {
                self.kernels_open_since = start;
            }
            self.open_kernels += 1;
        }
        self.open.push(Frame { id, start, node, context, is_kernel });
        node
    }

    #[inline(always)]
    fn account(&mut self, frame: Frame, now: u64) {
        self.tree.node(frame.node).tally.add_call(now.saturating_sub(frame.start));
        if frame.is_kernel {
            self.open_kernels -= 1;
            if self.open_kernels == 0 {
                self.kernel_ticks += now.saturating_sub(self.kernels_open_since);
            }
        }
    }

    /// Counts a call whose time is part of its parent's.
    #[cold]
    fn count_unopened(&mut self, kind: Kind) {
        warnings::count(warnings::TOO_DEEP);
        let node = self.tree.child(self.context(), kind, warnings::DEEPER_FRAMES.as_bytes());
        self.tree.node(node).tally.add_call(0);
    }

    /// Opens a kernel or fence and returns its id.
    #[inline(always)]
    pub fn begin(&mut self, kind: Kind, label: &[u8]) -> u64 {
        if self.open.len() >= MAX_OPEN {
            self.count_unopened(kind);
            return UNOPENED_ID;
        }
        self.last_id += 1;
        self.open_frame(kind, label, self.last_id);
        self.last_id
    }

    /// False if this thread has no such frame open.
    #[inline(always)]
    pub fn end(&mut self, id: u64, now: u64) -> bool {
        match self.open.pop_if(|frame| frame.id == id) {
            Some(frame) => self.account(frame, now),
            None => return self.end_out_of_order(id, now),
        }
        true
    }

    /// The frames that began inside this one outlast it, so they move up beside it.
    #[cold]
    fn end_out_of_order(&mut self, id: u64, now: u64) -> bool {
        let Some(position) = self.open.iter().rposition(|frame| frame.id == id) else { return false };
        let (inside, latest) = (self.open.split_off(position + 1), self.tree.latest);
        self.end(id, now);
        for mut frame in inside {
            let old = *self.tree.node(frame.node);
            if frame.node != latest {
                // It may have children at its old place, and keeps the time that holds theirs.
                self.tree.node(frame.node).tally.total += now.saturating_sub(frame.start);
                frame.start = now;
            }
            let (parent, label) = (self.context(), self.tree.nodes.label(&old).to_vec());
            frame.node = self.tree.child(parent, old.kind, &label);
            frame.context = if matches!(old.kind, Kind::Fence(_)) { parent } else { frame.node };
            self.open.push(frame);
        }
        true
    }

    #[inline]
    pub fn push_region(&mut self, label: &[u8]) {
        const REGION: Kind = Kind::Frame(FrameType::Region);
        if self.open.len() < MAX_DEPTH && self.unopened_regions == 0 {
            self.open_frame(REGION, label, REGION_ID);
        } else if self.open.len() == MAX_DEPTH && self.unopened_regions == 0 {
            warnings::count(warnings::TOO_DEEP);
            self.open_frame(REGION, warnings::DEEPER_FRAMES.as_bytes(), REGION_ID);
        } else {
            self.unopened_regions += 1;
            match self.open.get(MAX_DEPTH).filter(|folded| folded.id == REGION_ID) {
                Some(folded) => {
                    warnings::count(warnings::TOO_DEEP);
                    self.tree.node(folded.node).tally.calls += 1;
                }
                None => self.count_unopened(REGION),
            }
        }
    }

    #[inline]
    pub fn pop_region(&mut self, now: u64) {
        if self.unopened_regions > 0 {
            self.unopened_regions -= 1;
        } else if !self.end(REGION_ID, now) {
            warnings::count(warnings::POP_WITHOUT_PUSH);
        }
    }

    pub fn begin_copy(&mut self, DeepCopy { to, from, bytes, .. }: DeepCopy<'_>) {
        const COPY: Kind = Kind::Frame(FrameType::Copy);
        if self.open.len() >= MAX_OPEN {
            self.unopened_copies += 1;
            return self.count_unopened(COPY);
        }
        let mut label = std::mem::take(&mut self.copy_label);
        label.clear();
        for part in [to.space.bytes(), to.label.bytes(), from.space.bytes(), from.label.bytes()] {
            label.extend_from_slice(part);
            label.push(0);
        }
        let node = self.open_frame(COPY, &label, COPY_ID);
        self.add_bytes(node, bytes);
        self.copy_label = label;
    }

    pub fn end_copy(&mut self, now: u64) {
        if self.unopened_copies > 0 {
            self.unopened_copies -= 1;
        } else if !self.end(COPY_ID, now) {
            warnings::count(warnings::END_WITHOUT_BEGIN);
        }
    }

    /// Counts an allocation under the open frame.
    #[inline]
    pub fn allocate(&mut self, space: usize, label: &[u8], bytes: u64) -> Site {
        let node = self.tree.child(self.context(), Kind::Allocation(space as u32), label);
        self.tree.node(node).tally.calls += 1;
        self.add_bytes(node, bytes);
        Site { thread: self.index, node }
    }

    #[inline]
    fn add_bytes(&mut self, node: u32, bytes: u64) {
        let node = self.tree.node(node);
        node.bytes = node.bytes.saturating_add(bytes);
    }

    /// Where work that is given to the GPU now belongs.
    #[inline]
    pub fn launch(&self) -> Launch {
        let node = self.context();
        let owns_work = self.tree.nodes.list[node as usize].kind != Kind::Frame(FrameType::Region);
        Launch { site: Site { thread: self.index, node }, owns_work }
    }

    pub fn snapshot(&self) -> ThreadSnapshot {
        let (mut nodes, now) = (self.tree.nodes.clone(), ticks());
        for frame in &self.open {
            nodes.list[frame.node as usize].tally.add_call(now.saturating_sub(frame.start));
        }
        let running = if self.open_kernels > 0 { now.saturating_sub(self.kernels_open_since) } else { 0 };
        let open = self.open.iter().map(|frame| frame.node).collect();
        ThreadSnapshot { index: self.index, nodes, open, kernel_ticks: self.kernel_ticks + running }
    }
}
