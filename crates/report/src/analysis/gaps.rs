//! Names and locates gaps: the host's time in which no kernel, copy, fence or MPI call is open.
//!
//! All gaps between the same two lines make one row. Without lines, the frames around a gap decide.

use crate::analysis::Analysis;
use crate::facts::gap_rows::{GapRow, GapRows, HostActivity, activities_in_words};
use crate::facts::locations::{UserLocation, function_in_words, in_words, line_in_words};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, Node, NodeIndex};
use std::rc::Rc;

/// On a host backend the kernels of a graph send no events, but Kokkos fences around them.
fn is_graph_fence(node: &Node) -> bool {
    node.kind == FrameType::Fence && node.name.starts_with("Kokkos::") && node.name.contains("Graph")
}

impl<'a> Analysis<'a> {
    fn gap_rows(&self) -> &GapRows {
        self.gap_rows.get_or_init(|| GapRows::new(&self.profile.gaps, |gap| self.gap_key(gap)))
    }

    /// Lists the rows of gaps, the longest first.
    pub(crate) fn gaps(&self) -> Vec<GapRow<'a>> {
        (0..self.gap_rows().count())
            .map(|position| self.gap_rows().row(position, &self.profile.gaps))
            .collect()
    }

    pub(crate) fn row_of_gap(&self, gap: &Gap) -> GapRow<'a> {
        self.gap_rows().row(self.position_of_gap(gap), &self.profile.gaps)
    }

    /// Returns the position of the gap's row.
    pub(crate) fn position_of_gap(&self, gap: &Gap) -> usize {
        self.gap_rows().position(&self.gap_key(gap))
    }

    /// The gaps of one row have the same key.
    pub(crate) fn gap_key(&self, gap: &Gap) -> String {
        if self.gap_locations(gap).iter().all(|end| end.as_ref().is_some_and(|it| it.code.line.is_some())) {
            return format!("{} {}", self.gap_title(gap), self.gap_functions(gap).unwrap_or_default());
        }
        format!(
            "{} {:?}",
            self.gap_name(gap),
            [gap.after, gap.before].map(|node| self.tree.node(node?).mpi_call_site())
        )
    }

    /// Returns the short names of what comes before a gap and after it.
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

    /// Names a gap by its neighbours, as `a → b`. Unlike its title, that outlasts an edit of the source.
    pub(crate) fn gap_name(&self, gap: &Gap) -> String {
        self.gap_ends(gap).join(" → ")
    }

    pub(crate) fn gap_locations(&self, gap: &Gap) -> [Option<Rc<UserLocation>>; 2] {
        [gap.after_stack, gap.before_stack].map(|stack| self.locations.of(stack))
    }

    /// Names a gap by its lines, as `a.cpp:3 → b.cpp:9`. An end without a line has the name of its neighbour.
    pub(crate) fn gap_title(&self, gap: &Gap) -> String {
        let lines = self.gap_locations(gap).map(|location| line_in_words(&location?.code));
        if let [Some(after), Some(before)] = &lines {
            return format!("{after} → {before}");
        }
        Vec::from_iter(lines.into_iter().zip(self.gap_ends(gap)).map(|(line, name)| line.unwrap_or(name)))
            .join(" → ")
    }

    /// If a gap lies within one line of the user's, returns its two ends in the library that the line calls.
    pub(crate) fn ends_in_library(&self, gap: &Gap) -> Option<[String; 2]> {
        let [Some(after), Some(before)] = self.gap_locations(gap) else { return None };
        let vias = after
            .via
            .as_ref()
            .zip(before.via.as_ref())
            .filter(|(a, b)| after.code == before.code && a != b)?;
        // The function that pushes or pops a region says less than the region's name.
        let end =
            |via, node: Option<NodeIndex>, edge| match gap.region.filter(|_| node.is_none() && !gap.is_cut) {
                Some(region) => format!("the {edge} of `{}`", self.short_name(self.tree.node(region))),
                None => in_words(via),
            };
        Some([end(vias.0, gap.after, "start"), end(vias.1, gap.before, "end")])
    }

    /// Returns `in f` or `from f to g`. For a gap within one line, it adds the functions of the library.
    pub(crate) fn gap_functions(&self, gap: &Gap) -> Option<String> {
        let locations = self.gap_locations(gap);
        let inner = self.ends_in_library(gap).map(|[after, before]| match after == before {
            true => format!(", via {after}"),
            false => format!(", from {after} to {before}"),
        });
        let inner = inner.unwrap_or_default();
        Some(match locations.each_ref().map(|location| function_in_words(&location.as_ref()?.code)) {
            [Some(after), Some(before)] if after == before => format!("in {after}{inner}"),
            [Some(after), Some(before)] => format!("from {after} to {before}"),
            [Some(after), None] => format!("after {after}"),
            [None, before] => format!("before {}", before?),
        })
    }

    pub(crate) fn is_graph_gap(&self, gap: &Gap) -> bool {
        gap.after.is_some_and(|node| is_graph_fence(self.tree.node(node)))
    }

    /// Returns what the host does in the gaps of a row, each activity with its share.
    pub(crate) fn activities(&self, row: &GapRow<'_>) -> Vec<(HostActivity, f64)> {
        let lines = self.gap_locations(row.gap).map(|location| location.filter(|it| it.is_script));
        row.activities(matches!(lines, [Some(after), Some(before)] if after.code != before.code))
    }

    /// Returns the note below a gap's title: its functions, and what the host does there.
    pub(crate) fn gap_note(&self, row: &GapRow<'_>) -> Option<String> {
        let graph = self.is_graph_gap(row.gap).then(|| "may hold kernels of a Kokkos::Graph".into());
        let parts = Vec::from_iter(
            self.gap_functions(row.gap)
                .into_iter()
                .chain(graph.or_else(|| activities_in_words(&self.activities(row)))),
        );
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
