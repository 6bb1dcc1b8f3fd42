//! Joins the trees of all threads into the nodes and memory of a profile.

mod gpu;
mod memory;

use crate::call_stats::{Scale, Tally};
use crate::memory::MemorySnapshot;
use crate::metrics;
use crate::row::{Place, ROOT, Site, Spot};
use crate::thread::snapshot::ThreadSnapshot;
use crate::thread::tree::{self, Kind};
use hashbrown::HashMap;
use kokkoscope_common::frames::LabelTable;
use kokkoscope_common::text::decode;
use kokkoscope_common::{FrameType, Label};
use kokkoscope_profile::formats::{Version, copy_name};
use kokkoscope_profile::{
    Caller, Gap, Join, Measure, Node, NodeIndex, Owner, Profile, Timing, Transfer, TreeBuilder,
};
use std::cmp::Reverse;

/// The rows that keep all their slices in a profile, and how many the others keep.
const DETAILED_ROWS: usize = 32;
const FEW_SLICES: usize = 16;

pub struct Joiner<'a> {
    pub scale: &'a Scale,
    pub threads: &'a [ThreadSnapshot],
    /// The one with the most time in Kokkos's frames. The gaps of the others would only add their waiting.
    pub busiest: Option<&'a ThreadSnapshot>,
    pub builder: TreeBuilder,
    /// They refer to nodes by their position in `builder`.
    pub measures: Vec<Measure>,
    /// By thread index and node: its position in `builder`. An allocation has that of its frame.
    positions: HashMap<u32, Vec<Option<NodeIndex>>>,
    /// Each distinct label is demangled once.
    names: HashMap<Label<'a>, String>,
}

impl<'a> Joiner<'a> {
    pub fn new(scale: &'a Scale, threads: &'a [ThreadSnapshot]) -> Self {
        let (mut builder, positions, names): (TreeBuilder, _, _) = Default::default();
        builder.metrics = metrics::all().cloned().collect();
        let busy = |thread: &&ThreadSnapshot| -> u64 {
            let outermost = thread
                .nodes
                .iter()
                .filter(|node| node.key.parent == ROOT && !matches!(node.key.kind, Kind::Mpi(_)));
            outermost.map(|node| node.tally.sum().total).sum()
        };
        let busiest = threads.iter().rev().max_by_key(busy);
        let mut joiner = Self { scale, threads, busiest, builder, measures: Vec::new(), positions, names };
        threads.iter().for_each(|thread| joiner.add_thread(thread));
        joiner
    }

    pub fn position(&self, site: Site) -> Option<NodeIndex> {
        *self.positions.get(&site.thread)?.get(site.node as usize)?
    }

    pub fn node(&self, site: Site) -> Option<&tree::Node> {
        self.threads.iter().find(|it| it.index == site.thread)?.nodes.get(site.node as usize)
    }

    /// Only one thread's gaps are kept. Another's count for the work that follows them.
    pub fn owner(&self, Spot { thread, place }: Spot) -> Option<Owner> {
        let node = match place {
            Place::Frame(node) => node,
            Place::Gap(row) => {
                let row = row.checked_sub(1)? as usize;
                let gap = self.threads.iter().find(|it| it.index == thread)?.gaps.get(row)?;
                if self.busiest?.index == thread {
                    return Some(Owner::Gap(row));
                }
                gap.before.node()
            }
        };
        self.node(Site { thread, node })?.doing()?;
        self.position(Site { thread, node }).map(Owner::Node)
    }

    fn name(&mut self, label: Label<'a>) -> String {
        self.names.entry(label).or_insert_with(|| label.name()).clone()
    }

    fn add_thread(&mut self, thread: &'a ThreadSnapshot) {
        // A frame that moved when it overlapped another leaves an unused node behind.
        let mut subtrees: Vec<_> =
            thread.nodes.iter().map(|node| (node.tally.is_used(), node.metrics)).collect();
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
                frame.callers = self.callers(thread, positions.len() as u32);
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
            Kind::Mpi(_) => Node::new(None, FrameType::Mpi, name),
            Kind::Fence(reason) => Node { reason: Some(reason), ..Node::new(None, FrameType::Fence, name) },
            Kind::Copy([to, from, source]) => {
                let [to, from] = [to, from].map(|space| decode(labels.label(space).bytes()).into_owned());
                let (to_label, from_label) = (name, self.name(labels.label(source)));
                let transfer =
                    Box::new(Transfer { to, from, bytes: node.tally.sum().bytes, to_label, from_label });
                let frame = Node::new(None, FrameType::Copy, copy_name(&transfer));
                Node { transfer: Some(transfer), ..frame }
            }
        };
        let (host, history) = node.tally.timed(self.scale);
        let matched = node.chosen_calls.as_ref().map(|chosen| {
            Box::new(
                chosen.results(|time| self.scale.since_start(time), |length| self.scale.reading.ns(length)),
            )
        });
        Some(Node { host, history, stack: node.stack, matched, ..frame })
    }

    fn callers(&self, thread: &ThreadSnapshot, node: u32) -> Vec<Caller> {
        let sampled = thread.sampler.as_ref().and_then(|sampler| sampler.callers.get(&node));
        let caller = |(stack, tally): &(_, Tally)| {
            let (stats, history) = tally.timed(self.scale);
            Caller { stack: *stack, total_ns: stats.total_ns, samples: stats.calls, history }
        };
        sampled.into_iter().flat_map(|it| &it.by_stack).map(caller).collect()
    }

    /// Adds what the sampler of the busiest thread has read.
    pub fn add_usage(&mut self, profile: &mut Profile) {
        let Some((thread, sampler)) = self.busiest.and_then(|it| Some((it.index, it.sampler.as_ref()?)))
        else {
            return;
        };
        for (place, usage) in &sampler.usage {
            let owner = place.and_then(|place| self.owner(Spot { thread, place })).unwrap_or(Owner::Run);
            self.measures.extend(metrics::usage::measure(usage, owner, self.scale));
        }
        profile.resident =
            sampler.resident.iter().map(|&(at, bytes)| (self.scale.reading.ns(at), bytes)).collect();
    }

    fn gaps(&self) -> Vec<Gap> {
        let Some(thread) = self.busiest else { return Vec::new() };
        let position = |node: u32| self.positions[&thread.index][node as usize];
        let convert = |gap: &crate::thread::gaps::Gap| {
            let (after, before) = (gap.after, gap.before);
            let region = if before.is_start() {
                thread.nodes[before.node() as usize].key.parent
            } else {
                before.node()
            };
            let ((host, history), [after_stack, before_stack]) = (gap.tally.timed(self.scale), gap.stacks);
            let after = position(after.node()).filter(|_| !after.is_start());
            let before = position(before.node()).filter(|_| before.is_start());
            Gap {
                region: position(region),
                after,
                before,
                after_stack,
                before_stack,
                host,
                history,
                ..Gap::default()
            }
        };
        thread.gaps.iter().map(convert).collect()
    }

    /// Fills in the profile's nodes, metrics, gaps, stacks, spaces and allocations.
    pub fn finish(mut self, memory: MemorySnapshot, profile: &mut Profile) {
        let new_index;
        profile.metrics = self.builder.metrics.extract_if(.., |metric| metric.total > 0).collect();
        (profile.nodes, new_index) = std::mem::take(&mut self.builder).finish();
        self.positions.values_mut().flatten().flatten().for_each(|at| *at = new_index[*at as usize]);
        if profile.nodes.iter().any(|node| node.kind == FrameType::Mpi)
            || profile.timing.last() > Some(&Timing::Device)
        {
            profile.version = Version::new(2);
        }
        profile.gaps = self.gaps();
        profile.add_measures(std::mem::take(&mut self.measures).into_iter().map(
            |measure| match measure.owner {
                Owner::Node(node) => Measure { owner: Owner::Node(new_index[node as usize]), ..measure },
                _ => measure,
            },
        ));
        for thread in self.threads {
            profile.stacks.add(thread.stacks.clone());
        }
        self.add_memory(memory, profile);
        profile.sum_rows(Join::Calls);
        thin_light_rows(profile);
    }
}

/// Keeps the file small.
fn thin_light_rows(profile: &mut Profile) {
    let of_nodes = profile.nodes.iter_mut().flat_map(|node| {
        node.metric_histories.values_mut().chain([&mut node.history, &mut node.device_history])
    });
    let of_gaps =
        profile.gaps.iter_mut().flat_map(|gap| gap.metric_histories.values_mut().chain([&mut gap.history]));
    let all = of_nodes.chain(of_gaps).chain(profile.allocations.iter_mut().map(|site| &mut site.history));
    let mut long: Vec<_> = all.filter(|history| history.0.len() > FEW_SLICES).collect();
    long.sort_by_cached_key(|history| Reverse(history.sum().total));
    long.into_iter().skip(DETAILED_ROWS).for_each(|history| _ = history.thin(FEW_SLICES));
}
