//! Builds one call tree from several.

use crate::values::join::{Join, add_histories, keep_one_stack};
use crate::{Caller, History, Metric, Node, NodeIndex, StackId, Stats, preorder};
use hashbrown::{DefaultHashBuilder, HashTable};
use kokkoscope_common::{FrameType, SyncReason};
use std::hash::BuildHasher;

/// A call tree in which each frame occurs once under each parent.
#[derive(Default)]
pub struct TreeBuilder {
    /// The metrics whose values are kept.
    pub metrics: Vec<Metric>,
    nodes: Vec<Node>,
    index: HashTable<NodeIndex>,
    hasher: DefaultHashBuilder,
}

type Identity<'a> = (FrameType, &'a str, (Option<SyncReason>, Option<StackId>), Option<(&'a str, &'a str)>);

/// What tells the children of one parent apart.
fn identity(node: &Node) -> Identity<'_> {
    let spaces = node.transfer.as_ref().map(|transfer| (transfer.to.as_str(), transfer.from.as_str()));
    (node.kind, &node.name, node.variant(), spaces)
}

impl TreeBuilder {
    /// Adds the calls of `node` by the same process, under `parent` of this tree.
    pub fn add(&mut self, parent: Option<NodeIndex>, node: &Node) -> NodeIndex {
        self.absorb(parent, node, Join::Calls)
    }

    pub fn add_device_time(&mut self, node: NodeIndex, stats: &Stats, history: &History) {
        let node = &mut self.nodes[node as usize];
        node.device.get_or_insert_default().add(stats);
        node.device_history.add(history);
    }

    pub fn node(&self, index: NodeIndex) -> &Node {
        &self.nodes[index as usize]
    }

    pub(crate) fn absorb(&mut self, parent: Option<NodeIndex>, node: &Node, join: Join) -> NodeIndex {
        let index = self.find_or_insert(parent, node);
        let ours = &mut self.nodes[index as usize];
        ours.absorb(node, &node.host, |ours, theirs| join.stats(ours, theirs));
        ours.history.add(&node.history);
        ours.device_history.add(&node.device_history);
        keep_one_stack(&mut ours.stack, node.stack);
        Caller::add_all(&mut ours.callers, &node.callers);
        match (&mut ours.matched, &node.matched) {
            (Some(ours), Some(theirs)) => ours.add(theirs, matches!(join, Join::Ranks(_))),
            (ours @ None, theirs) => ours.clone_from(theirs),
            (_, None) => {}
        }
        join.metrics(&self.metrics, &mut ours.metrics, &node.metrics);
        add_histories(&mut ours.metric_histories, &node.metric_histories);
        index
    }

    fn find_or_insert(&mut self, parent: Option<NodeIndex>, node: &Node) -> NodeIndex {
        let Self { nodes, index, hasher, .. } = self;
        let key = (parent, identity(node));
        let key_at = |index: &NodeIndex| (nodes[*index as usize].parent, identity(&nodes[*index as usize]));
        let hash = hasher.hash_one(key);
        if let Some(&found) = index.find(hash, |index| key_at(index) == key) {
            return found;
        }
        let new = nodes.len() as NodeIndex;
        index.insert_unique(hash, new, |index| hasher.hash_one(key_at(index)));
        nodes.push(node.uncalled(parent));
        new
    }

    /// Returns the nodes, in an order that does not depend on the order of adding, and the new position of
    /// each.
    pub fn finish(self) -> (Vec<Node>, Vec<NodeIndex>) {
        let mut children = vec![Vec::new(); self.nodes.len() + 1];
        for (index, node) in self.nodes.iter().enumerate() {
            children[node.parent.map_or(self.nodes.len(), |parent| parent as usize)].push(index);
        }
        for siblings in &mut children {
            siblings.sort_unstable_by_key(|&index| identity(&self.nodes[index]));
        }
        let order =
            preorder(children.pop().unwrap_or_default(), |&index| std::mem::take(&mut children[index]));
        let mut new_index = vec![0; self.nodes.len()];
        for (new, (old, ..)) in (0..).zip(order) {
            new_index[old] = new;
        }
        let moved =
            |node: Node| Node { parent: node.parent.map(|parent| new_index[parent as usize]), ..node };
        let mut nodes: Vec<_> = new_index.iter().zip(self.nodes.into_iter().map(moved)).collect();
        nodes.sort_by_cached_key(|(new, _)| **new);
        (nodes.into_iter().map(|(_, node)| node).collect(), new_index)
    }
}
