//! The one merge of processes, for files and for MPI. It is associative and commutative.

use crate::{AllocationSite, Node, NodeIndex, Profile, Run, Section, SpaceMemory, Stats, TreeBuilder};
use std::collections::BTreeMap;

/// Joins any number of profiles, in memory that grows with the distinct frames only.
#[derive(Default)]
pub struct Merger {
    /// All but the fields below.
    merged: Option<Profile>,
    tree: TreeBuilder,
    spaces: BTreeMap<String, SpaceMemory>,
    /// Summed whenever they have doubled.
    allocations: Vec<AllocationSite>,
    summed_allocations: usize,
    sections: BTreeMap<String, Stats>,
}

impl Merger {
    /// The processes that have been added.
    pub fn run(&self) -> Option<&Run> {
        self.merged.as_ref().map(|profile| &profile.run)
    }

    pub fn add(&mut self, mut profile: Profile) {
        let rank = profile.run.ranks.first();
        for theirs in profile.metrics.drain(..) {
            match self.tree.metrics.binary_search_by(|ours| ours.name.cmp(&theirs.name)) {
                Ok(at) => theirs.over_ranks.add(&mut self.tree.metrics[at].total, theirs.total),
                Err(at) => self.tree.metrics.insert(at, theirs),
            }
        }
        let merge = |ours: &mut Stats, theirs: &Stats| ours.merge(theirs, rank);
        let mut new_index: Vec<NodeIndex> = Vec::with_capacity(profile.nodes.len());
        for node in std::mem::take(&mut profile.nodes) {
            let parent = node.parent.map(|parent| new_index[parent as usize]);
            new_index.push(self.tree.absorb(parent, &node, merge, |metric| metric.over_ranks));
        }
        let renumber = |node: Option<NodeIndex>| node.map(|node| new_index[node as usize]);
        for mut space in profile.spaces.drain(..) {
            if self.spaces.get(&space.name).is_none_or(|ours| space.peak.beats(ours.peak)) {
                space.alive.iter_mut().for_each(|alive| alive.node = renumber(alive.node));
                self.spaces.insert(space.name.clone(), space);
            }
        }
        self.allocations
            .extend(profile.allocations.drain(..).map(|it| AllocationSite { node: renumber(it.node), ..it }));
        if self.allocations.len() > 2 * self.summed_allocations {
            self.allocations = AllocationSite::sum(std::mem::take(&mut self.allocations));
            self.summed_allocations = self.allocations.len();
        }
        for section in profile.sections.drain(..) {
            self.sections.entry(section.name).or_default().merge(&section.host, rank);
        }
        profile.wall.ranks = Some(profile.wall.spread_or(rank));
        match &mut self.merged {
            Some(merged) => merge_summaries(merged, profile),
            None => self.merged = Some(profile),
        }
    }

    pub fn finish(self) -> Profile {
        let mut profile = self.merged.unwrap_or_default();
        profile.metrics = self.tree.metrics.clone();
        let (nodes, new_index) = self.tree.finish();
        let renumber = |node: Option<NodeIndex>| node.map(|node| new_index[node as usize]);
        profile.nodes = nodes;
        profile.spaces = self.spaces.into_values().collect();
        for alive in profile.spaces.iter_mut().flat_map(|space| &mut space.alive) {
            alive.node = renumber(alive.node);
        }
        let sites = self.allocations.into_iter().map(|it| AllocationSite { node: renumber(it.node), ..it });
        profile.allocations = AllocationSite::sum(sites.collect());
        profile.sections = self.sections.into_iter().map(|(name, host)| Section { name, host }).collect();
        if profile.processes() == 1 {
            forget_spreads(&mut profile);
        }
        profile
    }
}

impl FromIterator<Profile> for Profile {
    fn from_iter<I: IntoIterator<Item = Profile>>(profiles: I) -> Self {
        let mut merger = Merger::default();
        profiles.into_iter().for_each(|profile| merger.add(profile));
        merger.finish()
    }
}

fn merge_summaries(ours: &mut Profile, theirs: Profile) {
    ours.wall.merge(&theirs.wall, theirs.run.ranks.first());
    merge_runs(&mut ours.run, theirs.run);
    ours.kernel_ns = ours.kernel_ns.saturating_add(theirs.kernel_ns);
    ours.timing.extend(theirs.timing);
    ours.partial = ours.partial.take().into_iter().chain(theirs.partial).min();
    if let Some(device) = theirs.device {
        let sum = ours.device.get_or_insert_default();
        sum.busy_ns = sum.busy_ns.saturating_add(device.busy_ns);
        sum.idle_ns = sum.idle_ns.saturating_add(device.idle_ns);
        sum.dropped_records = sum.dropped_records.saturating_add(device.dropped_records);
    }
    if theirs.process_peak.beats(ours.process_peak) {
        ours.process_peak = theirs.process_peak;
    }
    for (key, value) in theirs.metadata {
        if ours.metadata.get(&key).is_none_or(|ours| value < *ours) {
            ours.metadata.insert(key, value);
        }
    }
}

fn merge_runs(ours: &mut Run, theirs: Run) {
    fn names(run: &Run) -> impl Ord {
        (run.ranks.first(), &run.host, run.pid, &run.program, &run.job)
    }
    if names(&theirs) < names(ours) {
        (ours.host, ours.pid, ours.program, ours.job) = (theirs.host, theirs.pid, theirs.program, theirs.job);
    }
    ours.ranks.add(&theirs.ranks);
    ours.size = ours.size.max(theirs.size);
    ours.start_unix_ns = ours.start_unix_ns.min(theirs.start_unix_ns);
    ours.end_unix_ns = ours.end_unix_ns.max(theirs.end_unix_ns);
}

fn forget_spreads(profile: &mut Profile) {
    let of_nodes =
        profile.nodes.iter_mut().flat_map(|Node { host, device, .. }| [Some(host), device.as_mut()]);
    let of_sections = profile.sections.iter_mut().map(|section| &mut section.host);
    of_nodes.flatten().chain(of_sections).chain([&mut profile.wall]).for_each(|stats| stats.ranks = None);
}
