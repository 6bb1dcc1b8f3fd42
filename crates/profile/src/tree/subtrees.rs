//! A profile's nodes as a tree, with the sums over each subtree.

use crate::values::join::add;
use crate::{Node, NodeIndex, Profile, preorder};
use kokkoscope_common::FrameType;
use std::cmp::Reverse;

pub struct Tree<'a> {
    pub profile: &'a Profile,
    /// One subtree for each node, and then one for the whole run.
    subtrees: Vec<Subtree>,
}

#[derive(Clone, Debug, Default)]
pub struct Subtree {
    /// The children, the longest host time first.
    pub children: Vec<NodeIndex>,
    /// Host time in the children that are no fences or MPI calls.
    pub child_ns: u64,
    /// Host time inside a kernel or copy.
    pub kokkos_ns: u64,
    /// Device time of the node and all below it.
    pub device_ns: u64,
    /// Kernel launches of the node and all below it.
    pub kernel_calls: u64,
}

impl<'a> Tree<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let nodes = &profile.nodes;
        let mut subtrees = vec![Subtree::default(); nodes.len() + 1];
        for (index, node) in nodes.iter().enumerate().rev() {
            let own = &mut subtrees[index];
            let total_ns = node.host.total_ns;
            own.kokkos_ns = match node.kind {
                FrameType::Region | FrameType::Fence | FrameType::Mpi => own.kokkos_ns.min(total_ns),
                _ => total_ns,
            };
            add(&mut own.device_ns, node.device.map_or(0, |device| device.total_ns));
            add(&mut own.kernel_calls, if node.kind.is_kernel() { node.host.calls } else { 0 });
            let Subtree { kokkos_ns, device_ns, kernel_calls, .. } = *own;

            let parent = &mut subtrees[node.parent.map_or(nodes.len(), |parent| parent as usize)];
            parent.children.push(index as NodeIndex);
            add(
                &mut parent.child_ns,
                if matches!(node.kind, FrameType::Fence | FrameType::Mpi) { 0 } else { total_ns },
            );
            add(&mut parent.kokkos_ns, kokkos_ns);
            add(&mut parent.device_ns, device_ns);
            add(&mut parent.kernel_calls, kernel_calls);
        }
        for Subtree { children, .. } in &mut subtrees {
            children.sort_unstable_by_key(|&child| (Reverse(nodes[child as usize].host.total_ns), child));
        }
        Self { profile, subtrees }
    }

    pub fn node(&self, index: NodeIndex) -> &'a Node {
        &self.profile.nodes[index as usize]
    }

    /// `None` is the whole run.
    pub fn subtree(&self, node: Option<NodeIndex>) -> &Subtree {
        &self.subtrees[node.map_or(self.profile.nodes.len(), |node| node as usize)]
    }

    /// A node's host time outside its children. Time in fences and MPI stays with the frame that waited.
    pub fn own_ns(&self, index: NodeIndex) -> u64 {
        self.node(index).host.total_ns.saturating_sub(self.subtree(Some(index)).child_ns)
    }

    /// Whether a frame, which may be a region, has GPU work and no time for any of it.
    pub fn is_untimed(&self, index: NodeIndex) -> bool {
        self.subtree(Some(index)).device_ns == 0 && self.node(index).has_untimed_calls()
    }

    /// Every node with its depth from 0, a parent before its children and the longest child first.
    pub fn walk(&self) -> impl Iterator<Item = (NodeIndex, usize)> {
        let below = |node| self.subtree(node).children.clone();
        preorder(below(None), move |&node| below(Some(node))).map(|(node, depth, _)| (node, depth))
    }
}
