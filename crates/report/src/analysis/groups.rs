//! Copies by their direction, and fences by their reason.

use crate::analysis::Analysis;
use crate::analysis::times::Amount;
use crate::facts::copies::direction;
use crate::facts::order::sort_descending;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Node, NodeIndex};
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct Group {
    pub title: String,
    pub sum: Amount,
    /// Each name has one member, which holds one of its nodes. The longest is first.
    pub members: Vec<(NodeIndex, Amount)>,
}

/// Returns the title of the group of a copy or fence, and `None` for any other frame.
pub(crate) fn title(node: &Node) -> Option<String> {
    let reason = || node.reason.map_or("reason not recorded".into(), |it| it.to_string());
    direction(node).or_else(|| (node.kind == FrameType::Fence).then(reason))
}

impl Analysis<'_> {
    pub(crate) fn groups(&self, kind: FrameType) -> Vec<Group> {
        let mut sums: BTreeMap<String, BTreeMap<Cow<'_, str>, (NodeIndex, Amount)>> = BTreeMap::new();
        for (index, node) in self.nodes().filter(|(_, node)| node.kind == kind) {
            if let Some(title) = title(node) {
                let members = sums.entry(title).or_default();
                members.entry(node.plain_name()).or_insert((index, Amount::default())).1 += self.amount(node);
            }
        }
        let to_group = |(title, members): (_, BTreeMap<_, _>)| {
            let mut group = Group { title, members: members.into_values().collect(), ..Group::default() };
            sort_descending(&mut group.members, |it| it.1.time);
            for member in &group.members {
                group.sum += member.1;
            }
            group
        };
        let mut groups: Vec<_> = sums.into_iter().map(to_group).collect();
        sort_descending(&mut groups, |it| it.sum.time);
        groups
    }
}
