//! The call tree of one thread, with labels as they were sent and times in ticks.

use crate::tally::Tally;
use hashbrown::{DefaultHashBuilder, HashTable};
use kokkoscope_common::{FrameType, SyncReason, warnings};
use std::hash::BuildHasher;

/// How many rows (a label under a path) one thread keeps apart.
pub const MAX_ROWS: usize = 200_000;
const MAX_LABEL_BYTES: usize = 64 << 20;
pub const OTHER_LABELS: &str = "[other labels]";
pub const TOO_MANY_LABELS: &str =
    "a thread has more than 200000 distinct rows or 64 MiB of labels; the rest fold into [other labels]";

pub const ROOT: u32 = 0;

/// What a node stands for, beside its label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A copy's label is its two spaces and two labels, joined by zero bytes.
    Frame(FrameType),
    Fence(SyncReason),
    /// The allocations of one label in the space at this position of the ledger.
    Allocation(u32),
}

#[derive(Clone, Copy)]
pub struct Node {
    pub parent: u32,
    pub kind: Kind,
    label_start: u32,
    label_end: u32,
    /// The node that was looked up after this one, last time.
    successor: u32,
    pub tally: Tally,
    pub bytes: u64,
}

/// The part of a tree that a report copies.
#[derive(Clone)]
pub struct Nodes {
    /// A parent comes before its children.
    pub list: Vec<Node>,
    labels: Vec<u8>,
}

impl Nodes {
    #[inline(always)]
    pub fn label(&self, node: &Node) -> &[u8] {
        &self.labels[node.label_start as usize..node.label_end as usize]
    }

    #[inline(always)]
    fn key(&self, index: u32) -> (u32, Kind, &[u8]) {
        let node = &self.list[index as usize];
        (node.parent, node.kind, self.label(node))
    }

    fn push(&mut self, (parent, kind, label): (u32, Kind, &[u8])) -> u32 {
        let label_start = self.labels.len() as u32;
        self.labels.extend_from_slice(label);
        let (label_end, tally) = (self.labels.len() as u32, Tally::default());
        self.list.push(Node { parent, kind, label_start, label_end, successor: ROOT, tally, bytes: 0 });
        self.list.len() as u32 - 1
    }
}

pub struct Tree {
    pub nodes: Nodes,
    /// The node that was looked up last.
    pub latest: u32,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Default for Tree {
    fn default() -> Self {
        let mut nodes = Nodes { list: Vec::new(), labels: Vec::new() };
        nodes.push((u32::MAX, Kind::Frame(FrameType::Region), b""));
        Self { nodes, latest: ROOT, index: HashTable::new(), hasher: DefaultHashBuilder::default() }
    }
}

impl Tree {
    #[inline(always)]
    pub fn node(&mut self, index: u32) -> &mut Node {
        &mut self.nodes.list[index as usize]
    }

    /// Finds or makes a node. Programs repeat their sequence of events, so the node that followed
    /// last time is tried before any hashing.
    #[inline(always)]
    pub fn child(&mut self, parent: u32, kind: Kind, label: &[u8]) -> u32 {
        let guess = self.node(self.latest).successor;
        self.latest = if self.nodes.key(guess) == (parent, kind, label) {
            guess
        } else {
            self.look_up(parent, kind, label)
        };
        self.latest
    }

    #[inline(never)]
    fn look_up(&mut self, parent: u32, kind: Kind, label: &[u8]) -> u32 {
        let mut key = (parent, kind, label);
        let mut found = self.find(key);
        if found.is_none()
            && (self.nodes.list.len() > MAX_ROWS || self.nodes.labels.len() + label.len() > MAX_LABEL_BYTES)
        {
            warnings::count(TOO_MANY_LABELS);
            key.2 = OTHER_LABELS.as_bytes();
            found = self.find(key);
        }
        let node = found.unwrap_or_else(|| {
            let Self { nodes, index, hasher, .. } = self;
            let new = nodes.push(key);
            index.insert_unique(hasher.hash_one(key), new, |&node| hasher.hash_one(nodes.key(node)));
            new
        });
        self.node(self.latest).successor = node;
        node
    }

    #[inline(always)]
    fn find(&self, key: (u32, Kind, &[u8])) -> Option<u32> {
        self.index.find(self.hasher.hash_one(key), |&node| self.nodes.key(node) == key).copied()
    }
}
