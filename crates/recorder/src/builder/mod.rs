//! Builds the rows of a profile from the snapshots of all threads, of the memory and of the GPUs.
//!
//! Threads' nodes with the same path become one node. Everything else refers to a node of a thread, and is
//! translated through `positions`. Labels are demangled here, so that no event pays for it.

mod gpu;
mod memory;

use crate::call_stats::{CallStats, TickScale};
use crate::memory::MemorySnapshot;
use crate::metrics;
use crate::row::{ROOT, Row, ThreadNode, ThreadRow};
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

/// So many of the heaviest rows keep all their slices. The others are thinned to `FEW_SLICES`.
const DETAILED_ROWS: usize = 32;
const FEW_SLICES: usize = 16;

pub struct ProfileBuilder<'a> {
    pub scale: &'a TickScale,
    pub threads: &'a [ThreadSnapshot],
    /// The thread with the most time in Kokkos's frames. Only its gaps are kept, since those of the others
    /// would only add their waiting.
    pub busiest: Option<&'a ThreadSnapshot>,
    pub tree: TreeBuilder,
    /// The measures refer to nodes by their position in `tree`.
    pub measures: Vec<Measure>,
    /// For each thread and node: its position in `tree`. An allocation has the position of its frame.
    positions: HashMap<u32, Vec<Option<NodeIndex>>>,
    /// Each distinct label is demangled once.
    names: HashMap<Label<'a>, String>,
}

impl<'a> ProfileBuilder<'a> {
    pub fn new(scale: &'a TickScale, threads: &'a [ThreadSnapshot]) -> Self {
        let (mut tree, positions, names): (TreeBuilder, _, _) = Default::default();
        tree.metrics = metrics::all().cloned().collect();
        let busy = |thread: &&ThreadSnapshot| -> u64 {
            let outermost = thread
                .nodes
                .iter()
                .filter(|node| node.key.parent == ROOT && !matches!(node.key.kind, Kind::Mpi(_)));
            outermost.map(|node| node.stats.sum().total).sum()
        };
        let busiest = threads.iter().rev().max_by_key(busy);
        let mut builder = Self { scale, threads, busiest, tree, measures: Vec::new(), positions, names };
        for thread in threads {
            builder.add_thread(thread);
        }
        builder
    }

    pub fn position(&self, thread_node: ThreadNode) -> Option<NodeIndex> {
        *self.positions.get(&thread_node.thread)?.get(thread_node.node as usize)?
    }

    pub fn node(&self, thread_node: ThreadNode) -> Option<&tree::Node> {
        self.threads.iter().find(|it| it.index == thread_node.thread)?.nodes.get(thread_node.node as usize)
    }

    /// The row of the profile that a thread's row counts for. A gap of any thread but the busiest counts for
    /// the work that follows it.
    pub fn owner(&self, ThreadRow { thread, row }: ThreadRow) -> Option<Owner> {
        let node = match row {
            Row::Frame(node) => node,
            Row::Gap(row) => {
                let row = row.checked_sub(1)? as usize;
                let gap = self.threads.iter().find(|it| it.index == thread)?.gaps.get(row)?;
                if self.busiest?.index == thread {
                    return Some(Owner::Gap(row));
                }
                gap.before.node()
            }
        };
        let is_work = self.node(ThreadNode { thread, node })?.host_state().is_some();
        self.position(ThreadNode { thread, node }).filter(|_| is_work).map(Owner::Node)
    }

    fn name(&mut self, label: Label<'a>) -> String {
        self.names.entry(label).or_insert_with(|| label.name()).clone()
    }

    fn add_thread(&mut self, thread: &'a ThreadSnapshot) {
        // A frame that moved when it overlapped another leaves an unused node behind.
        let mut subtrees: Vec<_> =
            thread.nodes.iter().map(|node| (node.stats.is_used(), node.metrics)).collect();
        for (index, node) in thread.nodes.iter().enumerate().skip(1).rev() {
            let ((is_used, values), parent) = (subtrees[index], &mut subtrees[node.key.parent as usize]);
            parent.0 |= is_used;
            for ((it, sum), own) in metrics::all().zip(&mut parent.1).zip(values) {
                it.over_calls.add(sum, own);
            }
        }
        for (metric, value) in self.tree.metrics.iter_mut().zip(subtrees[0].1) {
            metric.over_calls.add(&mut metric.total, value);
        }
        let mut positions = vec![None];
        for (node, (is_used, values)) in thread.nodes.iter().zip(subtrees).skip(1) {
            let parent = positions[node.key.parent as usize];
            let position = self.convert(&thread.labels, node).filter(|_| is_used).map(|mut frame| {
                frame.callers = self.callers(thread, positions.len() as u32);
                for (it, value) in metrics::all().zip(values) {
                    it.add(&mut frame.metrics, value, it.over_calls);
                }
                self.tree.add(parent, &frame)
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
                    Box::new(Transfer { to, from, bytes: node.stats.sum().bytes, to_label, from_label });
                let frame = Node::new(None, FrameType::Copy, copy_name(&transfer));
                Node { transfer: Some(transfer), ..frame }
            }
        };
        let (host, history) = node.stats.in_ns(self.scale);
        let matched = node.chosen_calls.as_ref().map(|chosen| {
            Box::new(
                chosen.results(|time| self.scale.since_start(time), |length| self.scale.reading.ns(length)),
            )
        });
        Some(Node { host, history, stack: node.stack, matched, ..frame })
    }

    fn callers(&self, thread: &ThreadSnapshot, node: u32) -> Vec<Caller> {
        let sampled = thread.sampler.as_ref().and_then(|sampler| sampler.callers.get(&node));
        let caller = |(stack, stats): &(_, CallStats)| {
            let (stats, history) = stats.in_ns(self.scale);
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
        for (row, usage) in &sampler.usage {
            let owner = row.and_then(|row| self.owner(ThreadRow { thread, row })).unwrap_or(Owner::Run);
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
            let ((host, history), [after_stack, before_stack]) = (gap.stats.in_ns(self.scale), gap.stacks);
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
        profile.metrics = self.tree.metrics.extract_if(.., |metric| metric.total > 0).collect();
        (profile.nodes, new_index) = std::mem::take(&mut self.tree).finish();
        for at in self.positions.values_mut().flatten().flatten() {
            *at = new_index[*at as usize];
        }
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

/// Thins the histories of all but the heaviest rows, to keep the file small.
fn thin_light_rows(profile: &mut Profile) {
    let of_nodes = profile.nodes.iter_mut().flat_map(|node| {
        node.metric_histories.values_mut().chain([&mut node.history, &mut node.device_history])
    });
    let of_gaps =
        profile.gaps.iter_mut().flat_map(|gap| gap.metric_histories.values_mut().chain([&mut gap.history]));
    let all = of_nodes.chain(of_gaps).chain(profile.allocations.iter_mut().map(|it| &mut it.history));
    let mut long: Vec<_> = all.filter(|history| history.0.len() > FEW_SLICES).collect();
    long.sort_by_cached_key(|history| Reverse(history.sum().total));
    for history in long.into_iter().skip(DETAILED_ROWS) {
        history.thin(FEW_SLICES);
    }
}
