//! Joins the trees of all threads into the nodes and memory of a profile.

use crate::device::DeviceRows;
use crate::memory::SpaceSnapshot;
use crate::metrics;
use crate::thread::ThreadSnapshot;
use crate::tree::{self, Kind, Site};
use hashbrown::HashMap;
use kokkoscope_common::clock::Reading;
use kokkoscope_common::frames::LabelTable;
use kokkoscope_common::{FrameType, Label, text::decode};
use kokkoscope_profile::formats::copy_name;
use kokkoscope_profile::{
    Alive, AllocationSite, Node, NodeIndex, Peak, Profile, SpaceMemory, Transfer, TreeBuilder,
};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct Joiner<'a> {
    clock: &'a Reading,
    threads: &'a [ThreadSnapshot],
    builder: TreeBuilder,
    /// By thread index and node: its position in `builder`. An allocation has that of its frame.
    positions: HashMap<u32, Vec<Option<NodeIndex>>>,
    /// Each distinct label is demangled once.
    names: HashMap<Label<'a>, String>,
}

impl<'a> Joiner<'a> {
    pub fn new(clock: &'a Reading, threads: &'a [ThreadSnapshot]) -> Self {
        let (mut builder, positions, names): (TreeBuilder, _, _) = Default::default();
        builder.metrics = metrics::all().cloned().collect();
        let mut joiner = Self { clock, threads, builder, positions, names };
        threads.iter().for_each(|thread| joiner.add_thread(thread));
        joiner
    }

    fn name(&mut self, label: Label<'a>) -> String {
        self.names.entry(label).or_insert_with(|| label.name()).clone()
    }

    fn add_thread(&mut self, thread: &'a ThreadSnapshot) {
        // A frame that moved when it overlapped another leaves an unused node behind.
        let is_used = |node: &tree::Node| node.tally.calls > 0 || node.tally.total > 0;
        let mut subtrees: Vec<_> = thread.nodes.iter().map(|node| (is_used(node), node.metrics)).collect();
        for (index, node) in thread.nodes.iter().enumerate().skip(1).rev() {
            let ((is_used, values), parent) = (subtrees[index], &mut subtrees[node.key.parent as usize]);
            parent.0 |= is_used;
            metrics::all()
                .zip(&mut parent.1)
                .zip(values)
                .for_each(|((it, sum), own)| it.over_calls.add(sum, own));
        }
        for (metric, value) in self.builder.metrics.iter_mut().zip(subtrees[0].1) {
            metric.over_calls.add(&mut metric.total, value);
        }
        let mut positions = vec![None];
        for (node, (is_used, values)) in thread.nodes.iter().zip(subtrees).skip(1) {
            let parent = positions[node.key.parent as usize];
            let position = self.convert(&thread.labels, node).filter(|_| is_used).map(|mut frame| {
                metrics::all()
                    .zip(values)
                    .for_each(|(it, value)| it.add(&mut frame.metrics, value, it.over_calls));
                self.builder.add(parent, &frame)
            });
            positions.push(position.or(parent));
        }
        self.positions.insert(thread.index, positions);
    }

    fn convert(&mut self, labels: &'a LabelTable<u32>, node: &tree::Node) -> Option<Node> {
        let name = self.name(labels.label(node.key.label));
        let frame = match node.key.kind {
            Kind::Allocation(_) => return None,
            Kind::Frame(kind) => Node::new(None, kind, name),
            Kind::Fence(reason) => Node { reason: Some(reason), ..Node::new(None, FrameType::Fence, name) },
            Kind::Copy([to, from, source]) => {
                let [to, from] = [to, from].map(|space| decode(labels.label(space).bytes()).into_owned());
                let (to_label, from_label) = (name, self.name(labels.label(source)));
                let transfer = Box::new(Transfer { to, from, bytes: node.bytes, to_label, from_label });
                let frame = Node::new(None, FrameType::Copy, copy_name(&transfer));
                Node { transfer: Some(transfer), ..frame }
            }
        };
        Some(Node { host: node.tally.stats(self.clock), ..frame })
    }

    pub fn add_device_times(&mut self, rows: DeviceRows) {
        for ((site, own_name), stats) in rows {
            let frame = site.and_then(|site| *self.positions.get(&site.thread)?.get(site.node as usize)?);
            match (frame, own_name) {
                (Some(frame), None) => self.builder.add_device_time(frame, &stats),
                (_, name) => {
                    let node =
                        Node::new(None, FrameType::Device, name.as_deref().unwrap_or(Label::UNNAMED).into());
                    self.builder.add(frame, &Node { device: Some(stats), ..node });
                }
            }
        }
    }

    /// Fills in the profile's nodes, metrics, spaces and allocations.
    pub fn finish(mut self, spaces: Vec<SpaceSnapshot>, profile: &mut Profile) {
        let new_index;
        profile.metrics = self.builder.metrics.extract_if(.., |metric| metric.total > 0).collect();
        (profile.nodes, new_index) = std::mem::take(&mut self.builder).finish();
        let mut origins: HashMap<Site, (Option<NodeIndex>, String)> = HashMap::new();
        let mut sites = Vec::new();
        for thread in self.threads {
            for (index, node) in (0..).zip(&thread.nodes) {
                let Kind::Allocation(space) = node.key.kind else { continue };
                // A space that is newer than the memory's snapshot waits for the next report.
                let Some(space) = spaces.get(space as usize) else { continue };
                let frame = self.positions[&thread.index][index as usize].map(|at| new_index[at as usize]);
                let label = self.name(thread.labels.label(node.key.label));
                origins.insert(Site { thread: thread.index, node: index }, (frame, label.clone()));
                let (space, count, bytes) = (space.name.clone(), node.tally.calls, node.bytes);
                sites.push(AllocationSite { node: frame, label, space, count, bytes });
            }
        }
        profile.allocations = AllocationSite::sum(sites);

        let rank = profile.run.ranks.first();
        for space in spaces {
            let mut alive = BTreeMap::<_, u64>::new();
            for ((site, bytes), count) in space.alive {
                if let Some(origin) = origins.get(&site) {
                    *alive.entry((Reverse(bytes), origin.clone())).or_default() += count;
                }
            }
            let group = |((Reverse(bytes), (node, label)), count)| Alive { node, label, bytes, count };
            profile.spaces.push(SpaceMemory {
                name: space.name,
                peak: Peak { bytes: space.peak_bytes, rank },
                peak_at_ns: self.clock.ns(space.peak_at),
                alive: alive.into_iter().map(group).collect(),
                history: space.history.into_iter().map(|(at, bytes)| (self.clock.ns(at), bytes)).collect(),
            });
        }
        profile.spaces.sort_by(|a, b| a.name.cmp(&b.name));
    }
}
