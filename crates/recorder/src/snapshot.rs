//! Joins the trees of all threads into the nodes and memory of a profile.

use crate::device::DeviceRows;
use crate::memory::SpaceSnapshot;
use crate::thread::{Site, ThreadSnapshot};
use crate::tree::{self, Kind};
use hashbrown::HashMap;
use kokkoscope_common::clock::Reading;
use kokkoscope_common::{FrameType, Label, SpaceHandle};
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
    /// By thread index and node: its place in `builder`. An allocation has that of its frame.
    places: HashMap<u32, Vec<Option<NodeIndex>>>,
    /// Each distinct label is demangled once.
    names: HashMap<&'a [u8], String>,
}

impl<'a> Joiner<'a> {
    pub fn new(clock: &'a Reading, threads: &'a [ThreadSnapshot]) -> Self {
        let (builder, places, names) = Default::default();
        let mut joiner = Self { clock, threads, builder, places, names };
        threads.iter().for_each(|thread| joiner.add_thread(thread));
        joiner
    }

    fn name(&mut self, label: &'a [u8]) -> String {
        self.names.entry(label).or_insert_with(|| Label::new(label).name()).clone()
    }

    fn add_thread(&mut self, thread: &'a ThreadSnapshot) {
        let list = &thread.nodes.list;
        // A frame that moved when it overlapped another leaves an unused node behind.
        let mut is_used: Vec<bool> =
            list.iter().map(|node| node.tally.calls > 0 || node.tally.total > 0).collect();
        for (index, node) in list.iter().enumerate().skip(1).rev() {
            is_used[node.parent as usize] |= is_used[index];
        }
        let mut places = vec![None];
        for (node, is_used) in list.iter().zip(is_used).skip(1) {
            let parent = places[node.parent as usize];
            let converted = self.convert(thread, node).filter(|_| is_used);
            places.push(converted.map_or(parent, |converted| Some(self.builder.add(parent, &converted))));
        }
        self.places.insert(thread.index, places);
    }

    fn convert(&mut self, thread: &'a ThreadSnapshot, node: &tree::Node) -> Option<Node> {
        let label = thread.nodes.label(node);
        let frame = match node.kind {
            Kind::Allocation(_) => return None,
            Kind::Fence(reason) => {
                Node { reason: Some(reason), ..Node::new(None, FrameType::Fence, self.name(label)) }
            }
            Kind::Frame(kind) => match label.split(|&byte| byte == 0).collect::<Vec<_>>()[..] {
                [to, to_label, from, from_label, _] => {
                    let (to, from) =
                        (SpaceHandle::from_bytes(to).name(), SpaceHandle::from_bytes(from).name());
                    let name = copy_name((&to, &self.name(to_label)), (&from, &self.name(from_label)));
                    Node {
                        transfer: Some(Box::new(Transfer { to, from, bytes: node.bytes })),
                        ..Node::new(None, kind, name)
                    }
                }
                _ => Node::new(None, kind, self.name(label)),
            },
        };
        Some(Node { host: node.tally.stats(self.clock), ..frame })
    }

    pub fn add_device_times(&mut self, rows: DeviceRows) {
        for ((site, own_name), stats) in rows {
            let frame = site.and_then(|site| *self.places.get(&site.thread)?.get(site.node as usize)?);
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

    /// The names of the open frames of all threads.
    pub fn open_frames(&mut self) -> Vec<String> {
        let open = self.threads.iter().flat_map(|thread| thread.open.iter().map(move |&node| (thread, node)));
        open.filter_map(|(thread, node)| Some(self.convert(thread, &thread.nodes.list[node as usize])?.name))
            .collect()
    }

    /// Fills in the profile's nodes, spaces and allocations.
    pub fn finish(mut self, spaces: Vec<SpaceSnapshot>, profile: &mut Profile) {
        let new_index;
        (profile.nodes, new_index) = std::mem::take(&mut self.builder).finish();
        let mut origins: HashMap<Site, (Option<NodeIndex>, String)> = HashMap::new();
        let mut sites = BTreeMap::<_, (u64, u64)>::new();
        for thread in self.threads {
            for (index, node) in (0..).zip(&thread.nodes.list) {
                let Kind::Allocation(space) = node.kind else { continue };
                // A space that is newer than the memory's snapshot waits for the next report.
                let Some(space) = spaces.get(space as usize) else { continue };
                let frame = self.places[&thread.index][index as usize].map(|place| new_index[place as usize]);
                let label = self.name(thread.nodes.label(node));
                let (count, bytes) = sites.entry((frame, label.clone(), space.name.clone())).or_default();
                (*count, *bytes) = (*count + node.tally.calls, bytes.saturating_add(node.bytes));
                origins.insert(Site { thread: thread.index, node: index }, (frame, label));
            }
        }
        let site =
            |((node, label, space), (count, bytes))| AllocationSite { node, label, space, count, bytes };
        profile.allocations = sites.into_iter().map(site).collect();

        let rank = profile.run.ranks.first();
        for space in spaces {
            let mut alive = BTreeMap::<_, u64>::new();
            for ((site, bytes), count) in space.alive {
                if let Some(origin) = origins.get(&site) {
                    *alive.entry((Reverse(bytes), origin)).or_default() += count;
                }
            }
            let alive = alive.into_iter().map(|((Reverse(bytes), (node, label)), count)| Alive {
                node: *node,
                label: label.clone(),
                bytes,
                count,
            });
            profile.spaces.push(SpaceMemory {
                name: space.name,
                peak: Peak { bytes: space.peak_bytes, rank },
                peak_at_ns: self.clock.ns(space.peak_at),
                alive: alive.collect(),
                history: space.history.into_iter().map(|(at, bytes)| (self.clock.ns(at), bytes)).collect(),
            });
        }
        profile.spaces.sort_by(|a, b| a.name.cmp(&b.name));
    }
}
