//! The call tree of one thread, with labels as ids and times in ticks.

use crate::call_stats::Tally;
use crate::gpu::Doing;
use crate::metrics::Values;
use hashbrown::HashMap;
use kokkoscope_common::frames::{LabelId, LabelText};
use kokkoscope_common::{FrameType, Label, SyncReason};
use kokkoscope_profile::{CallChooser, Slice, StackId};

/// The stack of the first allocation stands for this many.
const FIRST_ALLOCATIONS: u64 = 8;

/// What a node stands for, beside its label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Frame(FrameType),
    Fence(SyncReason),
    /// The node's label is the destination's. These are its space, and the source's space and label.
    Copy([LabelId; 3]),
    /// The allocations of one label in the space at this position of the ledger.
    Allocation(u32),
    /// With the address that it was called from.
    Mpi(usize),
}

impl Kind {
    pub fn frame_type(self) -> Option<FrameType> {
        match self {
            Self::Frame(kind) => Some(kind),
            Self::Fence(_) => Some(FrameType::Fence),
            Self::Copy(_) => Some(FrameType::Copy),
            Self::Mpi(_) => Some(FrameType::Mpi),
            Self::Allocation(_) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub parent: u32,
    pub label: LabelId,
    pub kind: Kind,
}

/// What each call uses comes first, and so shares the processor's cache lines.
#[derive(Clone)]
#[repr(C)]
pub struct Node {
    /// That of the key's label.
    pub text: LabelText,
    pub key: Key,
    /// The rows of the gaps that led to its start and to its end last time.
    pub gaps: [u32; 2],
    /// A guess at the node that is looked up next.
    pub successor: u32,
    pub tally: Tally,
    /// Of a copy that is running.
    pub open_bytes: u64,
    /// Of allocations: their place in the memory's accounts, and how many had no bytes.
    pub account: Option<u32>,
    pub empty: u64,
    /// Counts allocations down to the next look at the stack.
    pub calls_to_look: u64,
    /// The stacks of the latest looks in a row.
    pub looks: Vec<StackId>,
    /// Without those of its children.
    pub metrics: Values,
    pub stack: Option<StackId>,
    /// A kernel that CUDA runs, or a copy with an end in CUDA's memory.
    pub is_on_gpu: bool,
    /// Of an MPI call.
    pub chosen_calls: Option<Box<CallChooser>>,
}

impl Node {
    /// What the host does during a call. `None` for a region.
    pub fn doing(&self) -> Option<Doing> {
        Some(match self.key.kind {
            Kind::Frame(FrameType::Region) | Kind::Allocation(_) => return None,
            Kind::Copy(_) | Kind::Frame(FrameType::Copy) => Doing::Copy,
            Kind::Fence(_) => Doing::Fence,
            Kind::Mpi(_) => Doing::Mpi,
            Kind::Frame(_) if !self.is_on_gpu => Doing::HostCode,
            Kind::Frame(FrameType::For) => Doing::Launch,
            Kind::Frame(_) => Doing::Reduction,
        })
    }
}

pub struct Tree {
    /// A parent comes before its children.
    pub nodes: Vec<Node>,
    index: HashMap<Key, u32>,
    keeps_histories: bool,
}

impl Tree {
    pub fn new(keeps_histories: bool) -> Self {
        let mut tree = Self { nodes: Vec::new(), index: HashMap::new(), keeps_histories };
        tree.add(
            Key { parent: u32::MAX, label: 0, kind: Kind::Frame(FrameType::Region) },
            LabelText::new(Label::new(b"")),
            None,
        );
        tree
    }

    #[inline(always)]
    pub fn node(&mut self, index: u32) -> &mut Node {
        &mut self.nodes[index as usize]
    }

    pub fn find(&self, key: Key) -> Option<u32> {
        self.index.get(&key).copied()
    }

    #[inline(always)]
    pub fn add_call(&mut self, index: u32, start: u64, end: u64) -> &mut Node {
        let rows = self.nodes.len();
        let node = self.node(index);
        node.tally.add_call(start, end, rows);
        node
    }

    /// By node: its calls. A region may be open all along, so it counts all calls inside it too.
    pub fn progress(&self) -> Vec<Slice> {
        let mut calls: Vec<_> = self.nodes.iter().map(|node| node.tally.sum()).collect();
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            let (own, parent) = (calls[index], node.key.parent as usize);
            if self.nodes[parent].key.kind == Kind::Frame(FrameType::Region) {
                calls[parent].add(&own);
            }
        }
        calls
    }

    pub fn add(&mut self, key: Key, text: LabelText, stack: Option<StackId>) -> u32 {
        let (gaps, successor, open_bytes, account, empty, metrics) = Default::default();
        let tally = if self.keeps_histories { Tally::default() } else { Tally::without_history() };
        self.nodes.push(Node {
            text,
            key,
            gaps,
            successor,
            tally,
            open_bytes,
            account,
            empty,
            calls_to_look: FIRST_ALLOCATIONS,
            looks: Vec::new(),
            metrics,
            stack,
            is_on_gpu: false,
            chosen_calls: None,
        });
        *self.index.entry(key).or_insert(self.nodes.len() as u32 - 1)
    }
}
