//! Access to the nodes and rows of an analysis, with their short names and locations.

use super::Analysis;
use crate::facts::locations::UserLocation;
use crate::facts::names::ShortNames;
use kokkoscope_profile::{Node, NodeIndex, counts_as_kernel};
use std::rc::Rc;

impl<'a> Analysis<'a> {
    pub(crate) fn short_name(&self, node: &Node) -> String {
        let all = || ShortNames::of_frames(&self.report.profile);
        self.names.get_or_init(all).of(node.kind, &node.plain_name()).into()
    }

    pub(crate) fn location(&self, node: NodeIndex) -> Option<Rc<UserLocation>> {
        self.locations.of(self.stacks[node as usize])
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = (NodeIndex, &'a Node)> + use<'a> {
        (0..).zip(&self.profile.nodes)
    }

    /// Gives the rows of kernels, and of device work without a Kokkos label.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &Node> {
        self.kernel_rows().map(|(_, row)| row)
    }

    pub(crate) fn kernel_rows(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.rows.iter().enumerate().filter(|(_, row)| counts_as_kernel(row.kind))
    }
}
