//! Replays a `.mem_events` file.

use super::{amount, text};
use hashbrown::HashMap;
use kokkoscope_common::{FrameType, Label};
use kokkoscope_profile::formats::ReadError;
use kokkoscope_profile::formats::file::MAX_TREE_DEPTH;
use kokkoscope_profile::units::nanoseconds;
use kokkoscope_profile::{
    Alive, AllocationSite, Join, Node, NodeIndex, Partial, Profile, SizeHistory, Source, SpaceMemory, Stats,
    TreeBuilder,
};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A space's size over time is cut into this many chunks, each of which keeps its highest and its last size.
const MOST_CHUNKS: usize = 256;

enum Event<'a> {
    Push(&'a str),
    Pop,
    Allocate { space: &'a str, address: &'a str, bytes: u64, label: &'a str },
    Free { space: &'a str, address: &'a str },
}

/// Parses `0.000088   0x10000   1048576   Host Allocate   grid`, `0.000133 PushRegion step {` or
/// `0.08 } PopRegion`.
fn event(line: &str) -> Option<(u64, Event<'_>)> {
    let mut rest = line;
    let mut word = || {
        let word;
        (word, rest) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
        word
    };
    let (ns, first) = (nanoseconds(amount(word())?), word());
    let event = match first {
        "PushRegion" => Event::Push(rest.strip_suffix('{')?.trim_end()),
        "}" => (word() == "PopRegion").then_some(Event::Pop)?,
        address => match (word().trim_start_matches('-').parse().ok()?, word(), word()) {
            (bytes, space, "Allocate") => Event::Allocate { space, address, bytes, label: rest.trim_start() },
            (_, space, "DeAllocate") => Event::Free { space, address },
            _ => return None,
        },
    };
    Some((ns, event))
}

struct Allocation<'a> {
    region: Option<NodeIndex>,
    label: &'a str,
    bytes: u64,
    /// The positions in the space's sizes at which the allocation is alive.
    alive: std::ops::Range<usize>,
}

#[derive(Default)]
struct Space<'a> {
    allocations: Vec<Allocation<'a>>,
    live: HashMap<&'a str, usize>,
    /// The space's size after each event.
    sizes: SizeHistory,
}

impl<'a> Space<'a> {
    fn bytes(&self) -> u64 {
        self.sizes.last().map_or(0, |size| size.1)
    }

    fn free(&mut self, address: &str, ns: u64) {
        if let Some(at) = self.live.remove(address) {
            self.allocations[at].alive.end = self.sizes.len();
            self.sizes.push((ns, self.bytes().saturating_sub(self.allocations[at].bytes)));
        }
    }

    fn allocate(&mut self, address: &'a str, ns: u64, region: Option<NodeIndex>, label: &'a str, bytes: u64) {
        self.free(address, ns);
        self.live.insert(address, self.allocations.len());
        self.allocations.push(Allocation { region, label, bytes, alive: self.sizes.len()..usize::MAX });
        self.sizes.push((ns, self.bytes().saturating_add(bytes)));
    }

    /// Adds the space's memory and allocations to a profile. Their regions have moved to `new_index`.
    fn add_to(self, profile: &mut Profile, name: &str, new_index: &[NodeIndex]) {
        let highest = self.sizes.iter().enumerate().max_by_key(|&(at, size)| (size.1, Reverse(at)));
        let Some((peak, &(peak_at_ns, peak_bytes))) = highest else { return };
        let (mut alive, mut sites) = (BTreeMap::<_, u64>::new(), HashMap::<_, AllocationSite>::new());
        for Allocation { region, label, bytes, alive: span } in self.allocations {
            let node = region.map(|region| new_index[region as usize]);
            if span.contains(&peak) {
                *alive.entry((Reverse(bytes), node, label)).or_default() += 1;
            }
            let new = || AllocationSite {
                node,
                label: label.into(),
                space: name.into(),
                ..AllocationSite::default()
            };
            let site = sites.entry((node, label)).or_insert_with(new);
            (site.count, site.empty) = (site.count + 1, site.empty + u64::from(bytes == 0));
            site.bytes = site.bytes.saturating_add(bytes);
        }
        let chunks = self.sizes.chunks(self.sizes.len().div_ceil(MOST_CHUNKS));
        let ends = chunks.flat_map(|it| [it.iter().max_by_key(|size| size.1), it.last()]);
        let mut memory = SpaceMemory { name: name.into(), peak_at_ns, ..SpaceMemory::default() };
        (memory.peak.bytes, memory.history) = (peak_bytes, ends.flatten().copied().collect());
        memory.history.dedup();
        let group = |((Reverse(bytes), node, label), count): ((_, _, &str), _)| Alive {
            node,
            label: label.into(),
            bytes,
            count,
        };
        memory.alive = alive.into_iter().map(group).collect();
        profile.spaces.push(memory);
        profile.allocations.extend(sites.into_values());
    }
}

#[derive(Default)]
struct Regions {
    tree: TreeBuilder,
    /// Each open region has the time of its push.
    open: Vec<(NodeIndex, u64)>,
}

impl Regions {
    fn innermost(&self) -> Option<NodeIndex> {
        self.open.last().map(|it| it.0)
    }

    fn push(&mut self, name: &str, ns: u64) {
        let node = Node::new(None, FrameType::Region, Label::new(name.as_bytes()).name());
        let node = self.tree.add(self.innermost(), &node);
        self.open.push((node, ns));
    }

    fn pop(&mut self, ns: u64) -> Option<String> {
        let (node, start) = self.open.pop()?;
        let call = Node { host: Stats::of(ns.saturating_sub(start)), ..self.tree.node(node).uncalled(None) };
        self.tree.add(self.innermost(), &call);
        Some(call.name)
    }
}

pub fn read_memory_events(bytes: &[u8]) -> Result<Profile, ReadError> {
    let text = text(bytes);
    let lines = (1..).zip(text.lines().map(str::trim_end));
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).peekable();
    if lines.peek().is_none() {
        return Err("holds no memory events".into());
    }
    let (mut regions, mut spaces, mut last_ns) = (Regions::default(), BTreeMap::<_, Space<'_>>::new(), 0);
    while let Some((number, line)) = lines.next() {
        let (ns, event) = event(line).ok_or_else(|| match lines.peek() {
            Some(_) => format!("is damaged: line {number} is no memory event"),
            None => format!("is cut off in line {number}: without that line it can be read"),
        })?;
        last_ns = ns.max(last_ns);
        match event {
            Event::Push(_) if regions.open.len() == MAX_TREE_DEPTH as usize => {
                return Err(format!("is nested too deeply: the limit is {MAX_TREE_DEPTH} regions"));
            }
            Event::Push(name) => regions.push(name, last_ns),
            Event::Pop => {
                regions.pop(last_ns);
            }
            Event::Allocate { address: "(nil)" | "0x0", .. } => {}
            Event::Allocate { space, address, bytes, label } => {
                spaces.entry(space).or_default().allocate(address, last_ns, regions.innermost(), label, bytes)
            }
            Event::Free { space, address } => spaces.entry(space).or_default().free(address, last_ns),
        }
    }
    let mut open = Vec::from_iter(std::iter::from_fn(|| regions.pop(last_ns)));
    open.reverse();
    let partial = (!open.is_empty()).then(|| Partial {
        cause: "the log is cut off".into(),
        open,
        ..Partial::default()
    });
    let (nodes, new_index) = regions.tree.finish();
    let mut profile =
        Profile { nodes, partial, ..Profile::imported(Source::MemoryEvents, last_ns as f64 / 1e9) };
    for (name, space) in spaces {
        space.add_to(&mut profile, name, &new_index);
    }
    profile.sum_rows(Join::Calls);
    Ok(profile)
}
