//! All that takes time, side by side: kernels, copies, fences, MPI calls and the gaps between them.

use crate::Analysis;
use crate::places::between;
use crate::units::counted;
use hashbrown::{HashMap, HashSet};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, Node, NodeIndex, StackId, Stats};
use std::cmp::Reverse;

/// The gaps between frames of two names, wherever they are in the call tree.
pub(crate) struct GapRow<'a> {
    /// The longest of them.
    pub gap: &'a Gap,
    pub host: Stats,
}

pub(crate) enum Subject<'a> {
    /// A position in the rows.
    Row(usize),
    Gap(&'a Gap),
}

/// Sums over the ranks.
pub(crate) struct Cost<'a> {
    pub subject: Subject<'a>,
    pub calls: u64,
    pub host_ns: u64,
    pub device_ns: u64,
}

impl Cost<'_> {
    /// On the device if it ran there.
    pub fn ns(&self) -> u64 {
        if self.device_ns > 0 { self.device_ns } else { self.host_ns }
    }
}

/// On a host backend the kernels of a graph send no events, but Kokkos fences around them.
fn is_graph_fence(node: &Node) -> bool {
    node.kind == FrameType::Fence && node.name.starts_with("Kokkos::") && node.name.contains("Graph")
}

impl<'a> Analysis<'a> {
    /// The longest first. What is inside a kernel or copy counts for that.
    pub(crate) fn costs(&self) -> Vec<Cost<'a>> {
        let row = |at| Cost { subject: Subject::Row(at), calls: 0, host_ns: 0, device_ns: 0 };
        let mut costs: Vec<_> = (0..self.rows.len()).map(row).collect();
        for (index, node) in self.nodes() {
            if node.kind != FrameType::Region && !self.is_enclosed[index as usize] {
                let cost = &mut costs[self.row_of[index as usize]];
                cost.calls = cost.calls.saturating_add(node.calls());
                cost.host_ns = cost.host_ns.saturating_add(node.host.total_ns);
                cost.device_ns = cost.device_ns.saturating_add(self.tree.subtree(Some(index)).device_ns);
            }
        }
        let of_gap = |GapRow { gap, host }| Cost {
            subject: Subject::Gap(gap),
            calls: host.calls,
            host_ns: host.total_ns,
            device_ns: 0,
        };
        costs.extend(self.gaps().into_iter().map(of_gap));
        costs.retain(|cost| cost.calls > 0);
        costs.sort_by_key(|cost| Reverse(cost.ns()));
        costs
    }

    /// The longest first.
    pub(crate) fn gaps(&self) -> Vec<GapRow<'a>> {
        let mut gaps: Vec<_> = self.profile.gaps.iter().collect();
        gaps.sort_by_key(|gap| Reverse(gap.host.total_ns));
        let (mut rows, mut positions) = (Vec::new(), HashMap::new());
        for gap in gaps {
            let position = *positions.entry(self.gap_key(gap)).or_insert_with(|| {
                rows.push(GapRow { gap, host: Stats::default() });
                rows.len() - 1
            });
            rows[position].host.add(&gap.host);
        }
        rows.sort_by_key(|row| Reverse(row.host.total_ns));
        rows
    }

    /// The same for the gaps of one row.
    pub(crate) fn gap_key(&self, gap: &Gap) -> ([String; 2], [Option<StackId>; 2]) {
        (self.gap_ends(gap), [gap.after, gap.before].map(|node| self.tree.node(node?).mpi_place()))
    }

    /// The short names of what comes before a gap and after it.
    pub(crate) fn gap_ends(&self, gap: &Gap) -> [String; 2] {
        let name = |node: NodeIndex| {
            let (node, short) = (self.tree.node(node), self.short_name(self.tree.node(node)));
            // Kokkos names its fences `FUNCTION: REASON`.
            let function = short
                .split_once(": ")
                .filter(|it| node.kind == FrameType::Fence && it.0.starts_with("Kokkos::"));
            function.map_or(short.clone(), |it| it.0.into())
        };
        [(gap.after, "start", "earlier"), (gap.before, "end", "later")].map(|(end, edge, when)| match end {
            Some(node) => name(node),
            None if gap.is_cut => format!("{when} work"),
            None => format!("{edge} of {}", gap.region.map_or("the run".into(), name)),
        })
    }

    /// `a → b`
    pub(crate) fn gap_name(&self, gap: &Gap) -> String {
        self.gap_ends(gap).join(" → ")
    }

    /// Its kind, its short name and its place.
    pub(crate) fn describe(&self, subject: &Subject<'_>) -> (&'static str, String, Option<String>) {
        match *subject {
            Subject::Row(at) => {
                (self.rows[at].kind.name(), self.short_name(&self.rows[at]), self.row_place(at))
            }
            Subject::Gap(gap) => ("gap", self.gap_name(gap), self.gap_place(gap)),
        }
    }

    pub(crate) fn is_graph_gap(&self, gap: &Gap) -> bool {
        gap.after.is_some_and(|node| is_graph_fence(self.tree.node(node)))
    }

    pub(crate) fn gap_place(&self, gap: &Gap) -> Option<String> {
        let [after, before] = [gap.after_stack, gap.before_stack].map(|stack| self.places.of(stack));
        let graph = self.is_graph_gap(gap).then(|| "may hold kernels of a Kokkos::Graph".into());
        let parts: Vec<_> = graph.into_iter().chain(between(after.as_deref(), before.as_deref())).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// `in f at a.cpp:3`
    pub(crate) fn stack_place(&self, stack: Option<StackId>) -> Option<String> {
        self.places.of(stack).map(|place| place.in_words())
    }

    /// Where a row is mostly called, and at how many other places.
    pub(crate) fn row_place(&self, row: usize) -> Option<String> {
        let leads_to_it = |gap: &&Gap| gap.before.is_some_and(|node| self.row_of[node as usize] == row);
        let stacks = self.profile.gaps.iter().filter(leads_to_it).map(|gap| gap.before_stack);
        let stacks: HashSet<_> = stacks.chain([self.rows[row].stack]).collect();
        let places: HashSet<_> = stacks.into_iter().filter_map(|stack| self.stack_place(stack)).collect();
        let others = (places.len() > 1)
            .then(|| format!(", and {}", counted(places.len() as f64 - 1.0, "other place")));
        Some(self.stack_place(self.rows[row].stack)? + &others.unwrap_or_default())
    }
}
