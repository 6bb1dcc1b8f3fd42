//! The profile of a part of a run: of a window of time, or of a region.
//!
//! A window takes from each row the share of its history that lies inside. The calls of a slice are taken to be
//! equal and evenly spaced, so only the slices that an end of the window cuts are estimates.

mod memory;
mod metrics;

use crate::values::size_history::sizes_within;
use crate::{
    AllocationSite, Breakdown, DeviceUse, Gap, History, Join, Metric, Node, NodeIndex, OtherPhase, Part,
    Phases, Profile, Section, SpaceMemory, Stats, Tree, TreeBuilder, units::ratio,
};
use kokkoscope_common::FrameType;
use std::ops::Range;

impl Profile {
    /// Returns what happened in this window of time.
    pub fn within(&self, window: Range<u64>) -> Self {
        let span = self.span();
        let from = window.start.max(span.start).min(span.end);
        let window = from..window.end.min(span.end).max(from);
        let mut nodes: Vec<_> = self.nodes.iter().map(|node| node.within(&window)).collect();
        let mut part = Self {
            window: Some((window.start, window.end)),
            spaces: self.spaces.iter().map(|space| space.within(&window)).collect(),
            resident: sizes_within(&self.resident, &window),
            allocations: self.allocations.iter().filter_map(|site| site.within(&window)).collect(),
            gaps: self.gaps.iter().filter_map(|gap| gap.within(&window, &self.metrics)).collect(),
            sections: self.sections.iter().filter_map(|section| section.within(&window)).collect(),
            ..self.summary()
        };
        self.share_metrics(&window, &mut nodes, &mut part);
        let mut is_kept: Vec<_> = nodes.iter().map(|it| it.host.calls > 0 || it.device.is_some()).collect();
        for (index, node) in nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                is_kept[parent as usize] |= is_kept[index];
            }
        }
        let mut new_index = Vec::with_capacity(nodes.len());
        for (node, is_kept) in nodes.into_iter().zip(is_kept) {
            let parent = node.parent.and_then(|parent| new_index[parent as usize]);
            new_index.push(is_kept.then_some(part.nodes.len() as NodeIndex));
            part.nodes.extend(is_kept.then_some(Node { parent, ..node }));
        }
        part.wall = self.wall_within(&window);
        part.complete(self, &new_index)
    }

    /// Returns what happened inside the regions of this name. The result has no nodes if there are no such
    /// regions.
    pub fn inside(&self, region: &str) -> Self {
        let (mut tree, mut new_index) = (TreeBuilder::default(), Vec::with_capacity(self.nodes.len()));
        tree.metrics.clone_from(&self.metrics);
        for node in &self.nodes {
            let parent = node.parent.and_then(|parent| new_index[parent as usize]);
            let is_inside = parent.is_some() || (node.kind == FrameType::Region && node.name == region);
            new_index.push(is_inside.then(|| tree.add(parent, node)));
        }
        let (nodes, moved) = tree.finish();
        for index in new_index.iter_mut().flatten() {
            *index = moved[*index as usize];
        }
        let is_inside = |node: Option<NodeIndex>| node.is_some_and(|node| new_index[node as usize].is_some());
        let spaces = self.spaces_inside(region, nodes.first());
        let mut part = Self {
            window: Some((self.span().start, self.span().end)),
            region: Some(region.into()),
            nodes,
            breakdown: self.breakdown_inside(region, &spaces),
            spaces,
            allocations: self.allocations.iter().filter(|site| is_inside(site.node)).cloned().collect(),
            gaps: self.gaps.iter().filter(|gap| is_inside(gap.region)).cloned().collect(),
            ..self.summary()
        };
        for metric in &mut part.metrics {
            metric.total = part.nodes.first().map_or(0, |root| metric.of(&root.metrics));
            metric.history = History::default();
        }
        part.complete(self, &new_index)
    }

    /// A rank that has ended spends no more time in a window.
    fn wall_within(&self, window: &Range<u64>) -> Stats {
        let ranks = self.breakdown.as_ref().map_or(&[][..], |it| &it.ranks);
        if ranks.len() as u64 != self.processes() {
            let (length, calls) = (Stats::of(window.end - window.start), self.wall.calls);
            return Stats { calls, total_ns: length.total_ns.saturating_mul(calls), ..length };
        }
        let mut wall = Stats::default();
        for rank in ranks {
            let ns = rank.span_ns.end.min(window.end).saturating_sub(rank.span_ns.start.max(window.start));
            wall.merge(&Stats::of(ns), rank.rank);
        }
        wall
    }

    /// The stored phases of a merged profile, if the region runs in its loop. `spaces` are the region's.
    fn breakdown_inside(&self, region: &str, spaces: &[SpaceMemory]) -> Option<Box<Breakdown>> {
        let Phases { steady, profiles, others } = self.breakdown.as_ref()?.phases.as_ref()?;
        let inside = |phase: &Self| Self {
            spaces: spaces.iter().map(|space| space.within(&phase.span())).collect(),
            ..phase.inside(region)
        };
        let profiles = profiles.each_ref().map(inside);
        let others =
            others.iter().map(|it| OtherPhase { steady: it.steady.clone(), profile: inside(&it.profile) });
        let others = others.filter(|it| !it.profile.nodes.is_empty()).collect();
        let has_loop = !profiles[1].nodes.is_empty();
        let phases = Some(Phases { steady: steady.clone(), profiles, others });
        has_loop.then(|| Box::new(Breakdown { phases, ranks: Vec::new() }))
    }

    /// Copies all that has no rows, except the peak of resident memory, which is known only for the whole run.
    fn summary(&self) -> Self {
        Self {
            run: self.run.clone(),
            timing: self.timing.clone(),
            partial: self.partial.clone(),
            metadata: self.metadata.clone(),
            metrics: self.metrics.clone(),
            stacks: self.stacks.clone(),
            region: self.region.clone(),
            placements: self.placements.clone(),
            left_open: self.left_open.clone(),
            lacks_allocations: self.lacks_allocations,
            allocates_nothing: self.allocates_nothing,
            step: self.step.clone(),
            version: self.version,
            source: self.source,
            wall: self.wall,
            exited_without_finalize: self.exited_without_finalize,
            held_back_by: self.held_back_by.clone(),
            ..Self::default()
        }
    }

    /// Points the rows of a part at its nodes, and computes its totals.
    fn complete(mut self, whole: &Self, new_index: &[Option<NodeIndex>]) -> Self {
        for gap in &mut self.gaps {
            gap.is_cut |=
                [gap.after, gap.before].into_iter().flatten().any(|node| new_index[node as usize].is_none());
        }
        self.renumber(|old| new_index[old]);
        self.sum_rows(Join::Calls);
        if self.region.is_some() {
            let time = self.nodes.first().map(|root| root.host).unwrap_or_default();
            let longest = Stats::of(self.spread(&time).max_ns);
            self.wall =
                Stats { calls: whole.wall.calls, total_ns: time.total_ns, ranks: time.ranks, ..longest };
        }
        let sums = |profile: &Self| {
            let kernels = profile.nodes.iter().filter(|node| node.kind.is_kernel());
            let host_ns: f64 = kernels.map(|node| node.host.total_ns as f64).sum();
            [host_ns, Tree::new(profile).subtree(None).device_ns as f64]
        };
        let (ours, theirs) = (sums(&self), sums(whole));
        self.kernel_ns = (whole.kernel_ns as f64 * ratio(ours[0], theirs[0])) as u64;
        self.device = whole.device.map(|device| {
            let gpus = ratio(device.busy_ns as f64 + device.idle_ns as f64, whole.wall.total_ns as f64);
            let all_ns = self.wall.total_ns.saturating_mul((gpus.round() as u64).max(1));
            let busy_ns = ((device.busy_ns as f64 * ratio(ours[1], theirs[1])) as u64).min(all_ns);
            DeviceUse { busy_ns, idle_ns: all_ns - busy_ns, ..device }
        });
        self
    }
}

/// `None` if there is no call in the window.
fn timed_within(stats: &Stats, history: &History, window: &Range<u64>) -> Option<(Stats, History)> {
    let part = Part::of(history, window);
    (!part.history.is_empty()).then(|| (part.stats(stats), part.history))
}

impl Node {
    fn within(&self, window: &Range<u64>) -> Self {
        let (part, mut node) = (Part::of(&self.history, window), self.uncalled(self.parent));
        if let Some(transfer) = &mut node.transfer {
            transfer.bytes = part.bytes(self.bytes());
        }
        (node.host, node.history) = (part.stats(&self.host), part.history);
        node.callers = self.callers.iter().filter_map(|caller| caller.within(window)).collect();
        node.matched = self.matched.as_ref().map(|matched| Box::new(matched.within(window)));
        if let Some((stats, history)) =
            self.device.and_then(|it| timed_within(&it, &self.device_history, window))
        {
            (node.device, node.device_history) = (Some(stats), history);
        }
        node
    }
}

impl Gap {
    fn within(&self, window: &Range<u64>, all_metrics: &[Metric]) -> Option<Self> {
        let (host, history) = timed_within(&self.host, &self.history, window)?;
        let (metrics, metric_histories) = self.metrics_within(window, all_metrics);
        Some(Self { host, history, metrics, metric_histories, ..*self })
    }
}

impl Section {
    fn within(&self, window: &Range<u64>) -> Option<Self> {
        let (host, history) = timed_within(&self.host, &self.history, window)?;
        Some(Self { name: self.name.clone(), host, history })
    }
}

impl AllocationSite {
    fn within(&self, window: &Range<u64>) -> Option<Self> {
        let part = Part::of(&self.history, window);
        (!part.history.is_empty()).then(|| Self {
            label: self.label.clone(),
            space: self.space.clone(),
            other_stacks: self.other_stacks.clone(),
            count: part.calls(self.count),
            empty: part.calls(self.empty),
            bytes: part.bytes(self.bytes),
            live: sizes_within(&self.live, window),
            history: part.history,
            ..*self
        })
    }
}
