//! Adds the allocations, the memory spaces and the peaks of regions to a profile.

use super::ProfileBuilder;
use crate::memory::{MemorySnapshot, SpaceSnapshot};
use crate::row::ThreadNode;
use crate::thread::tree::Kind;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{
    Alive, AllocationSite, Node, NodeIndex, Peak, Profile, RegionPeak, SizeHistory, SpaceMemory,
};
use std::cmp::Reverse;
use std::collections::BTreeMap;

impl ProfileBuilder<'_> {
    pub(super) fn add_memory(&mut self, memory: MemorySnapshot, profile: &mut Profile) {
        let MemorySnapshot { spaces, pools, mut histories, reached } = memory;
        let reading = self.scale.reading;
        let in_ns = |histories: SizeHistory| {
            histories.into_iter().map(|(at, bytes)| (reading.ns(at), bytes)).collect()
        };
        let mut peaks = Peaks::new();
        let mut origins: HashMap<ThreadNode, (Option<NodeIndex>, String)> = HashMap::new();
        for thread in self.threads {
            for (index, node) in (0..).zip(&thread.nodes) {
                let Kind::Allocation(space) = node.key.kind else { continue };
                // A space that is newer than the memory's snapshot waits for the next report.
                let (position, Some(space)) = (space as usize, spaces.get(space as usize)) else { continue };
                let (thread_node, sum) = (ThreadNode { thread: thread.index, node: index }, node.stats.sum());
                let frame = self.positions[&thread.index][index as usize];
                let label = self.name(thread.labels.label(node.key.label));
                origins.insert(thread_node, (frame, label.clone()));
                if let Some((frame, &(bytes, at))) = frame.zip(reached.get(&thread_node)) {
                    raise(&mut peaks, (frame, position), (bytes, Reverse(reading.ns(at))));
                }
                profile.allocations.push(AllocationSite {
                    node: frame,
                    label,
                    space: space.name.clone(),
                    count: sum.calls,
                    empty: node.empty,
                    bytes: sum.bytes,
                    stack: node.stack,
                    other_stacks: node
                        .recent_stacks
                        .iter()
                        .copied()
                        .filter(|&it| Some(it) != node.stack)
                        .collect(),
                    history: node.stats.in_ns(self.scale).1,
                    live: in_ns(histories.remove(&thread_node).unwrap_or_default()),
                });
            }
        }
        profile.region_peaks = region_peaks(profile, peaks, &spaces);

        let rank = profile.run.ranks.first();
        let convert = |space: SpaceSnapshot| {
            let mut alive = BTreeMap::<_, u64>::new();
            for ((thread_node, bytes), count) in space.alive {
                if let Some(origin) = origins.get(&thread_node) {
                    *alive.entry((Reverse(bytes), origin.clone())).or_default() += count;
                }
            }
            let group = |((Reverse(bytes), (node, label)), count)| Alive { node, label, bytes, count };
            SpaceMemory {
                name: space.name,
                peak: Peak { bytes: space.peak_bytes, rank },
                peak_at_ns: reading.ns(space.peak_at),
                alive: alive.into_iter().map(group).collect(),
                history: in_ns(space.history),
            }
        };
        for (ours, snapshots) in [(&mut profile.spaces, spaces), (&mut profile.pools, pools)] {
            ours.extend(snapshots.into_iter().map(convert));
            ours.sort_by(|a, b| a.name.cmp(&b.name));
        }
    }
}

/// For each frame and space: the most bytes after an allocation in the frame, and the earliest time of that.
type Peaks = BTreeMap<(NodeIndex, usize), (u64, Reverse<u64>)>;

fn raise(peaks: &mut Peaks, key: (NodeIndex, usize), peak: (u64, Reverse<u64>)) {
    peaks.entry(key).and_modify(|highest| *highest = peak.max(*highest)).or_insert(peak);
}

/// A peak in a frame is also one in the regions around it.
fn region_peaks(profile: &Profile, mut peaks: Peaks, spaces: &[SpaceSnapshot]) -> Vec<RegionPeak> {
    let (mut of_regions, rank) = (Vec::new(), profile.run.ranks.first());
    // A parent comes before its children, so it is taken after them.
    while let Some(((node, space), (bytes, Reverse(at_ns)))) = peaks.pop_last() {
        let Node { parent, kind, name, .. } = &profile.nodes[node as usize];
        if let Some(parent) = *parent {
            raise(&mut peaks, (parent, space), (bytes, Reverse(at_ns)));
        }
        if *kind == FrameType::Region {
            let (region, space) = (name.clone(), spaces[space].name.clone());
            of_regions.push(RegionPeak { region, space, peak: Peak { bytes, rank }, at_ns });
        }
    }
    of_regions
}
