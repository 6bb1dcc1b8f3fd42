//! The rows of the stack's trees, before they are spelled as text or JSON.

use super::percent;
use crate::values::join::add;
use crate::{NodeIndex, Tree, preorder, units::ratio};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use std::cmp::Reverse;

/// One row. Times are summed over the ranks.
#[derive(Default)]
pub struct StackRow {
    /// The node that gives the row its name and kind.
    pub node: NodeIndex,
    pub depth: usize,
    pub is_last_child: bool,
    pub total_ns: u64,
    pub imbalance: f64,
    pub kokkos_ns: u64,
    pub calls: u64,
    /// The share outside the children, in percent.
    pub remainder: f64,
    pub kernel_calls: u64,
}

/// Fences, MPI calls and unlabelled device work have sections of their own.
fn is_in_host_tree(kind: FrameType) -> bool {
    !matches!(kind, FrameType::Fence | FrameType::Device | FrameType::Mpi)
}

/// The stack's trees, without rows whose slowest rank is below `threshold` percent of the run.
pub struct StackRows<'a> {
    pub tree: &'a Tree<'a>,
    pub threshold: f64,
}

impl StackRows<'_> {
    fn is_shown(&self, slowest_ns: u64) -> bool {
        let profile = self.tree.profile;
        percent(slowest_ns, profile.spread(&profile.wall).max_ns) >= self.threshold
    }

    pub fn top_down(&self) -> Vec<StackRow> {
        let (tree, profile) = (self.tree, self.tree.profile);
        let shown_below = |parent| {
            let children = tree.subtree(parent).children.iter().copied();
            let is_shown = |node: &crate::Node| {
                is_in_host_tree(node.kind) && self.is_shown(profile.spread(&node.host).max_ns)
            };
            children.filter(|&child| is_shown(tree.node(child))).collect()
        };
        let row = |(node, depth, is_last_child)| {
            let (host, subtree) = (&tree.node(node).host, tree.subtree(Some(node)));
            StackRow {
                node,
                depth,
                is_last_child,
                total_ns: host.total_ns,
                imbalance: profile.imbalance(host),
                kokkos_ns: subtree.kokkos_ns,
                calls: host.calls,
                remainder: percent(tree.own_ns(node), host.total_ns),
                kernel_calls: subtree.kernel_calls,
            }
        };
        preorder(shown_below(None), |&node| shown_below(Some(node))).map(row).collect()
    }

    /// The nodes with device time in or below them, the longest first: (node, depth, is last child).
    pub fn on_device(&self) -> Vec<(NodeIndex, usize, bool)> {
        let tree = self.tree;
        let whole_ns = tree.subtree(None).device_ns;
        let shown_below = |parent| {
            let device_ns = |node: &NodeIndex| tree.subtree(Some(*node)).device_ns;
            let mut children = tree.subtree(parent).children.clone();
            children
                .retain(|node| device_ns(node) > 0 && percent(device_ns(node), whole_ns) >= self.threshold);
            children.sort_by_key(|node| Reverse(device_ns(node)));
            children
        };
        preorder(shown_below(None), |&node| shown_below(Some(node))).collect()
    }

    /// Each frame's own time, and below it the callers that this time came through. Only the
    /// shown rows are ever built, since the whole of this tree is quadratic in the depth.
    pub fn bottom_up(&self) -> Vec<StackRow> {
        let tree = self.tree;
        let nodes = (0..).zip(&tree.profile.nodes).filter(|(_, node)| is_in_host_tree(node.kind));
        let roots = self.group(nodes.map(|(index, _)| (index, index)));
        let callers = |group: &Group| {
            self.group(group.members.iter().filter_map(|&(origin, at)| Some((origin, tree.node(at).parent?))))
        };
        let row = |(group, depth, is_last_child): (Group, _, _)| {
            let mean_ns = tree.profile.mean_ns(group.row.total_ns);
            let imbalance = (ratio(group.slowest_ns, mean_ns) - 1.0).max(0.0);
            StackRow { node: group.members[0].1, depth, is_last_child, imbalance, ..group.row }
        };
        preorder(roots, callers).map(row).collect()
    }

    fn group(&self, members: impl Iterator<Item = (NodeIndex, NodeIndex)>) -> Vec<Group> {
        let (tree, profile) = (self.tree, self.tree.profile);
        let mut groups: HashMap<(FrameType, &str), Group> = HashMap::new();
        for (origin, at) in members {
            let (node, own_ns) = (tree.node(origin), tree.own_ns(origin));
            let group = groups.entry((tree.node(at).kind, &tree.node(at).name)).or_default();
            group.members.push((origin, at));
            add(&mut group.row.total_ns, own_ns);
            add(&mut group.row.kokkos_ns, if node.kind == FrameType::Region { 0 } else { own_ns });
            add(&mut group.row.calls, node.host.calls);
            group.slowest_ns += profile.mean_ns(own_ns) * (1.0 + profile.imbalance(&node.host));
        }
        let mut groups: Vec<_> =
            groups.into_values().filter(|group| self.is_shown(group.slowest_ns as u64)).collect();
        groups.sort_unstable_by_key(|group| (Reverse(group.row.total_ns), group.members[0]));
        groups
    }
}

#[derive(Default)]
struct Group {
    /// Pairs of a node whose own time this is, and its ancestor that the row stands for.
    members: Vec<(NodeIndex, NodeIndex)>,
    row: StackRow,
    /// This estimate takes the same rank to be the slowest in every member.
    slowest_ns: f64,
}

impl StackRow {
    pub fn kernels_per_second(&self) -> f64 {
        if self.total_ns == 0 { 0.0 } else { self.kernel_calls as f64 / super::seconds(self.total_ns) }
    }
}
