//! Adds up the rows and totals of the profiles of several processes.

use crate::values::metric::compute_total_rates;
use crate::{
    Combine, HeldBack, Join, Node, NodeIndex, PeakSpread, Profile, ProfileVersion, Run, SpaceMemory, Stats,
    TreeBuilder,
};
use std::collections::BTreeMap;

/// Joins any number of profiles, in memory that grows with the distinct frames only.
#[derive(Default)]
pub(crate) struct Sum {
    /// The sum so far, without its nodes and metrics. It refers to nodes by their position in `tree`.
    merged: Option<Profile>,
    tree: TreeBuilder,
    /// Allocations, gaps and sections are summed whenever they have doubled from this number.
    summed_rows: usize,
}

/// The join for rows that carry their ranks already, so that its own rank is not used.
const OVER_RANKS: Join = Join::Ranks(0);

fn loose_rows(profile: &Profile) -> usize {
    let of_traffic = profile.traffic.as_ref().map_or(0, |traffic| traffic.rows());
    profile.allocations.len()
        + profile.region_peaks.len()
        + profile.gaps.len()
        + profile.sections.len()
        + of_traffic
}

impl Sum {
    pub fn add(&mut self, mut profile: Profile) {
        let rank = profile.run.ranks.first();
        for theirs in profile.metrics.drain(..) {
            match self.tree.metrics.binary_search_by(|ours| ours.name.cmp(&theirs.name)) {
                Ok(at) => {
                    let ours = &mut self.tree.metrics[at];
                    theirs.over_ranks.add(&mut ours.total, theirs.total);
                    ours.history.add(&theirs.history);
                }
                Err(at) => self.tree.metrics.insert(at, theirs),
            }
        }
        let mut new_index: Vec<NodeIndex> = Vec::with_capacity(profile.nodes.len());
        for node in std::mem::take(&mut profile.nodes) {
            let parent = node.parent.map(|parent| new_index[parent as usize]);
            new_index.push(self.tree.absorb(parent, &node, Join::Ranks(rank)));
        }
        profile.renumber(|old| Some(new_index[old]));
        for stats in all_stats(&mut profile) {
            stats.ranks = Some(stats.spread_or(rank));
        }
        let Some(merged) = &mut self.merged else {
            self.merged = Some(profile);
            return;
        };
        merge_summaries(merged, profile);
        if loose_rows(merged) > 2 * self.summed_rows {
            merged.sum_rows(OVER_RANKS);
            self.summed_rows = loose_rows(merged);
        }
    }

    pub fn finish(self) -> Profile {
        let mut profile = self.merged.unwrap_or_default();
        let new_index;
        profile.metrics = self.tree.metrics.clone();
        compute_total_rates(&mut profile.metrics);
        (profile.nodes, new_index) = self.tree.finish();
        profile.renumber(|old| Some(new_index[old]));
        profile.sum_rows(OVER_RANKS);
        profile.spaces.sort_by(|a, b| a.name.cmp(&b.name));
        profile.placements.sort_by(|a, b| (a.rank, &a.host, a.wall_ns).cmp(&(b.rank, &b.host, b.wall_ns)));
        profile.pools.sort_by(|a, b| a.name.cmp(&b.name));
        if profile.processes() == 1 {
            for stats in all_stats(&mut profile) {
                stats.ranks = None;
            }
        } else if profile.has_history() {
            profile.version = ProfileVersion::NEWEST;
        }
        profile.mark_held_back(HeldBack::default());
        profile
    }
}

fn merge_summaries(ours: &mut Profile, theirs: Profile) {
    let [a, b] = [&*ours, &theirs].map(Profile::peak_spread);
    let total_bytes = a.total_bytes.saturating_add(b.total_bytes);
    ours.process_peaks = Some(PeakSpread { min_bytes: a.min_bytes.min(b.min_bytes), total_bytes });
    ours.wall.merge(&theirs.wall, theirs.run.ranks.first());
    merge_runs(&mut ours.run, theirs.run);
    ours.source = ours.source.max(theirs.source);
    ours.version = ours.version.max(theirs.version);
    ours.window = ours.window.zip(theirs.window).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
    ours.region = ours.region.take().max(theirs.region);
    ours.allocations.extend(theirs.allocations);
    ours.region_peaks.extend(theirs.region_peaks);
    ours.gaps.extend(theirs.gaps);
    ours.sections.extend(theirs.sections);
    if let Some(traffic) = theirs.traffic {
        ours.traffic.get_or_insert_default().extend(traffic);
    }
    ours.stacks.add(theirs.stacks);
    OVER_RANKS.sizes(&mut ours.resident, &theirs.resident);
    ours.placements.extend(theirs.placements);
    ours.lacks_allocations |= theirs.lacks_allocations;
    ours.allocates_nothing |= theirs.allocates_nothing;
    for (region, times) in theirs.left_open {
        Combine::Max.add(ours.left_open.entry(region).or_default(), times);
    }
    keep_highest(&mut ours.spaces, theirs.spaces);
    keep_highest(&mut ours.pools, theirs.pools);
    ours.kernel_ns = ours.kernel_ns.saturating_add(theirs.kernel_ns);
    ours.timing.extend(theirs.timing);
    ours.partial = ours.partial.take().into_iter().chain(theirs.partial).min();
    ours.pid_scope = None;
    ours.exited_without_finalize |= theirs.exited_without_finalize;
    ours.held_back_by.add(theirs.held_back_by);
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

fn keep_highest(ours: &mut Vec<SpaceMemory>, theirs: Vec<SpaceMemory>) {
    let mut spaces: BTreeMap<_, _> = ours.drain(..).map(|space| (space.name.clone(), space)).collect();
    for space in theirs {
        if spaces.get(&space.name).is_none_or(|ours| space.peak.beats(ours.peak)) {
            spaces.insert(space.name.clone(), space);
        }
    }
    *ours = spaces.into_values().collect();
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
    ours.threads = ours.threads.max(theirs.threads);
    ours.start_unix_ns = ours.start_unix_ns.min(theirs.start_unix_ns);
    ours.end_unix_ns = ours.end_unix_ns.max(theirs.end_unix_ns);
}

fn all_stats(profile: &mut Profile) -> impl Iterator<Item = &mut Stats> {
    let of_nodes =
        profile.nodes.iter_mut().flat_map(|Node { host, device, .. }| [Some(host), device.as_mut()]);
    let of_sections = profile.sections.iter_mut().map(|section| &mut section.host);
    let of_gaps = profile.gaps.iter_mut().map(|gap| &mut gap.host);
    of_nodes.flatten().chain(of_sections).chain(of_gaps).chain([&mut profile.wall])
}
