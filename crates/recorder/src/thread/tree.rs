//! The call tree of one thread, with labels as ids and times in ticks.

use crate::call_stats::CallStats;
use crate::gpu::HostState;
use crate::metrics::Values;
use hashbrown::HashMap;
use kokkoscope_common::frames::{LabelId, LabelText};
use kokkoscope_common::{FrameType, Label, SyncReason};
use kokkoscope_profile::{CallChooser, Slice, StackId};

/// After this many allocations, a node's stack is unwound for the second time.
const FIRST_ALLOCATIONS: u64 = 8;

/// What a node stands for, beside its label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Frame(FrameType),
    Fence(SyncReason),
    /// The destination's space, the source's space and the source's label. The node's own label is the
    /// destination's.
    Copy([LabelId; 3]),
    /// The allocations of one label in the space at this position of the ledger.
    Allocation(u32),
    /// An MPI call, with the address that it was called from.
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

/// The fields that each call uses come first, so that they share cache lines.
#[derive(Clone)]
#[repr(C)]
pub struct Node {
    /// The text of the key's label, which the fast path compares.
    pub text: LabelText,
    pub key: Key,
    /// The rows of the gaps that led to its start and to its end last time.
    pub gaps: [u32; 2],
    /// A guess at the node that is looked up next.
    pub successor: u32,
    pub stats: CallStats,
    /// The bytes of the copy that is running.
    pub open_bytes: u64,
    /// For allocations: their position in the memory's accounts, and how many had no bytes.
    pub account: Option<u32>,
    pub empty: u64,
    pub calls_until_unwind: u64,
    /// For allocations: the stacks from the latest series of consecutive unwinds.
    pub recent_stacks: Vec<StackId>,
    /// The node's own values, without those of its children.
    pub metrics: Values,
    pub stack: Option<StackId>,
    /// Whether this is a kernel that CUDA runs, or a copy with an end in CUDA's memory.
    pub is_on_gpu: bool,
    /// For an MPI call: the calls that the merge compares between ranks.
    pub chosen_calls: Option<Box<CallChooser>>,
}

impl Node {
    /// What the host does during a call. `None` for a region.
    pub fn host_state(&self) -> Option<HostState> {
        Some(match self.key.kind {
            Kind::Frame(FrameType::Region) | Kind::Allocation(_) => return None,
            Kind::Copy(_) | Kind::Frame(FrameType::Copy) => HostState::Copy,
            Kind::Fence(_) => HostState::Fence,
            Kind::Mpi(_) => HostState::Mpi,
            Kind::Frame(_) if !self.is_on_gpu => HostState::HostCode,
            Kind::Frame(FrameType::For) => HostState::Launch,
            Kind::Frame(_) => HostState::Reduction,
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
        node.stats.add_call(start, end, rows);
        node
    }

    /// Returns the calls of each node. A region may be open all along, so it also counts the calls inside it.
    pub fn inclusive_calls(&self) -> Vec<Slice> {
        let mut calls: Vec<_> = self.nodes.iter().map(|node| node.stats.sum()).collect();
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
        let stats = if self.keeps_histories { CallStats::default() } else { CallStats::without_history() };
        self.nodes.push(Node {
            text,
            key,
            gaps,
            successor,
            stats,
            open_bytes,
            account,
            empty,
            calls_until_unwind: FIRST_ALLOCATIONS,
            recent_stacks: Vec::new(),
            metrics,
            stack,
            is_on_gpu: false,
            chosen_calls: None,
        });
        *self.index.entry(key).or_insert(self.nodes.len() as u32 - 1)
    }
}
