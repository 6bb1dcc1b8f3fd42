//! The profile as a whole: all that was measured of one process, or of several after a merge.

use super::traffic::Traffic;
use crate::values::version::Version;
use crate::{
    Alive, AllocationSite, DeviceUse, Gap, HeldBack, Join, Layout, Metric, Node, NodeIndex, Partial, Peak,
    PeakSpread, Placement, RankSet, RankTime, RegionPeak, Run, Section, SizeHistory, Source, SpaceMemory,
    Spread, Stacks, Stats, SteadyLoop, Timing, units::ratio,
};
use kokkoscope_common::FrameType;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub type ProfileVersion = Version<3>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub format: Format,
    /// The lowest version that describes the profile. Version 2 adds MPI calls and sampled or stopped timing.
    /// Version 3 adds `held_back_by`, `traffic` and the histories of several ranks.
    pub version: ProfileVersion,
    pub run: Run,
    #[serde(default, skip_serializing_if = "Source::is_recorder")]
    pub source: Source,
    /// The time from Kokkos's start to the report, with one call for each process.
    pub wall: Stats,
    /// Time during which a thread had a kernel open, so nested kernels count once.
    pub kernel_ns: u64,
    pub timing: BTreeSet<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
    /// A partial profile has this [`pid_scope`](crate::liveness::pid_scope), so that its process can be looked
    /// up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid_scope: Option<String>,
    /// A process exited while Kokkos was running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exited_without_finalize: bool,
    #[serde(default, skip_serializing_if = "HeldBack::is_empty")]
    pub held_back_by: HeldBack,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<DeviceUse>,
    /// The most resident memory of a process.
    pub process_peak: Peak,
    /// Only a merged profile has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_peaks: Option<PeakSpread>,
    /// The resident memory over time, of the process in which it was highest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resident: SizeHistory,
    /// One placement for each process, in the order of their ranks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub placements: Vec<Placement>,
    /// How often each region was still open at the end of a whole run, on the rank with most.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_open: BTreeMap<String, u64>,
    /// The program has put its own callbacks for allocations in the place of the tool's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_allocations: bool,
    /// The tool has listened for allocations, and a process made none. Without this flag, an empty `spaces`
    /// means that nothing is known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allocates_nothing: bool,
    /// The call tree. A parent comes before its children.
    pub nodes: Vec<Node>,
    pub spaces: Vec<SpaceMemory>,
    /// The spaces of each [`pool_of`](crate::pool_of) as one, where a process has used several of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<SpaceMemory>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub region_peaks: Vec<RegionPeak>,
    pub allocations: Vec<AllocationSite>,
    pub sections: Vec<Section>,
    pub metadata: BTreeMap<String, String>,
    /// The metrics that the run has values for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    /// The gaps of the busiest thread.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// Only `--tool traffic` gives this, and its profile has no times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    #[serde(default, skip_serializing_if = "Stacks::is_empty")]
    pub stacks: Stacks,
    /// The window of time that a narrowed profile covers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<(u64, u64)>,
    /// The region that a narrowed profile covers. The region's calls are then the roots, and their time is
    /// `wall`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// Only a merged profile stores this. Read it through [`breakdown`](Self::breakdown).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakdown: Option<Box<Breakdown>>,
    /// The name of the frame whose calls the user wants counted as steps.
    #[serde(skip)]
    pub step: Option<String>,
}

/// What must be taken from each process before a merge, while its times are still its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Breakdown {
    pub phases: Option<Phases>,
    /// The times of each process, in the order of their ranks.
    pub ranks: Vec<RankTime>,
}

/// A run around its loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phases {
    /// The main loop, as the lowest rank that has one ran it.
    #[serde(rename = "loop")]
    pub steady: SteadyLoop,
    /// Set-up, loop and wind-down, of the ranks that have a loop. Their stacks and metadata are the whole run's.
    pub profiles: [Profile; 3],
    /// What lies between the set-up and the wind-down beside that loop, in the order of time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<OtherPhase>,
}

/// A loop of other kernels than the main one, or the time between two loops.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherPhase {
    #[serde(rename = "loop")]
    pub steady: Option<SteadyLoop>,
    pub profile: Profile,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Format {
    #[default]
    #[serde(rename = "kokkoscope-profile")]
    Profile,
}

impl Profile {
    /// Makes the profile of one process without frames, for the reader of another format to fill.
    pub fn imported(source: Source, seconds: f64) -> Self {
        let run = Run { ranks: RankSet::one(0), ..Run::default() };
        Self { run, source, wall: Stats::of(crate::units::nanoseconds(seconds)), ..Self::default() }
    }

    /// Whether having no frames of this kind would mean that there were none.
    pub fn records(&self, kind: FrameType) -> bool {
        match self.source {
            _ if self.source.is_recorder() || kind == FrameType::Region => true,
            Source::MemoryEvents => false,
            // Some releases of the C++ stack take no copies.
            _ if kind == FrameType::Copy => self.nodes.iter().any(|node| node.kind == kind),
            _ => kind.is_kernel(),
        }
    }

    /// The frames that a partial profile was taken in; none for a whole one.
    pub fn open_frames(&self) -> &[String] {
        self.partial.as_ref().map_or(&[], |partial| &partial.open)
    }

    /// The interval that the profile covers, from the start of a process.
    pub fn span(&self) -> std::ops::Range<u64> {
        self.window.map_or(0..self.wall.max_ns, |(from, to)| from..to)
    }

    /// Whether the profile says when things happened. Files of the first release and `.dat` files do not.
    pub fn has_history(&self) -> bool {
        !self.gaps.is_empty() || self.nodes.iter().any(|node| !node.history.is_empty())
    }

    /// Points everything that refers to a node at its new position.
    pub(crate) fn renumber(&mut self, new_index: impl Fn(usize) -> Option<NodeIndex>) {
        let spaces = self.spaces.iter_mut().chain(&mut self.pools);
        let alive = spaces.flat_map(|space| &mut space.alive).map(|alive| &mut alive.node);
        let sites = self.allocations.iter_mut().map(|site| &mut site.node);
        for node in alive.chain(sites).chain(self.gaps.iter_mut().flat_map(Gap::nodes)) {
            *node = node.and_then(|old| new_index(old as usize));
        }
    }

    /// Joins the allocations, peaks, gaps, sections and rows of traffic that have become the same row.
    pub fn sum_rows(&mut self, join: Join) {
        self.allocations = AllocationSite::sum(std::mem::take(&mut self.allocations), join);
        self.region_peaks = RegionPeak::highest(std::mem::take(&mut self.region_peaks));
        self.gaps = Gap::sum(std::mem::take(&mut self.gaps), join);
        self.sections = Section::sum(std::mem::take(&mut self.sections), join);
        self.traffic = self.traffic.take().map(Traffic::summed);
    }

    /// Finds where live allocations were made. The search relies on the order that `sum_rows` leaves.
    pub fn site_of(&self, alive: &Alive) -> Option<&AllocationSite> {
        let order = |site: &AllocationSite| (site.node, &site.label).cmp(&(alive.node, &alive.label));
        self.allocations.binary_search_by(order).ok().map(|at| &self.allocations[at])
    }

    /// Makes the profile of one process that of this rank.
    pub fn set_rank(&mut self, rank: u32) {
        self.run.ranks = RankSet::one(rank);
        let of_spaces = self.spaces.iter_mut().chain(&mut self.pools).map(|space| &mut space.peak);
        let of_regions = self.region_peaks.iter_mut().map(|it| &mut it.peak);
        for peak in of_spaces.chain(of_regions).chain([&mut self.process_peak]) {
            peak.rank = rank;
        }
        if let Some(partial) = &mut self.partial {
            partial.rank = rank;
        }
        for placement in &mut self.placements {
            placement.rank = rank;
        }
        let matched = self.nodes.iter_mut().flat_map(|node| &mut node.matched);
        for call in matched.flat_map(|it| &mut it.calls) {
            call.last_rank = rank;
        }
    }

    /// Notes that kernels are missing, and drops what would take their time for the program's own.
    pub fn mark_held_back(&mut self, by: HeldBack) {
        self.held_back_by.add(by);
        if !self.held_back_by.is_empty() {
            (self.version, self.gaps, self.breakdown) = (Version::NEWEST, Vec::new(), None);
            // The only metrics with this layout are the causes of the GPU's idle time.
            self.metrics.retain(|metric| metric.group.as_ref().is_none_or(|it| it.layout != Layout::Parts));
        }
    }

    pub fn processes(&self) -> u64 {
        self.wall.calls.max(1)
    }

    pub(crate) fn peak_spread(&self) -> PeakSpread {
        let bytes = self.process_peak.bytes;
        self.process_peaks.unwrap_or(PeakSpread { min_bytes: bytes, total_bytes: bytes })
    }

    /// How a total is shared among the processes. A process that lacks the frame counts as zero.
    pub fn spread(&self, stats: &Stats) -> Spread {
        let mut spread = stats.spread_or(self.run.ranks.first());
        if u64::from(spread.present) < self.processes() {
            spread.min_ns = 0;
        }
        spread
    }

    /// A total's mean over the processes.
    pub fn mean_ns(&self, total_ns: u64) -> f64 {
        total_ns as f64 / self.processes() as f64
    }

    /// The slowest process over the mean, less one: 0.5 for two that take 1 s and 3 s.
    pub fn imbalance(&self, stats: &Stats) -> f64 {
        (ratio(self.spread(stats).max_ns as f64, self.mean_ns(stats.total_ns)) - 1.0).max(0.0)
    }

    /// For each node: whether `holds` is true for one of the frames around it.
    pub(crate) fn is_below(&self, holds: impl Fn(&Node) -> bool) -> Vec<bool> {
        let mut is_below = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            is_below
                .push(node.parent.is_some_and(|at| is_below[at as usize] || holds(&self.nodes[at as usize])));
        }
        is_below
    }

    /// The names from the root down to this node.
    pub fn path(&self, node: Option<NodeIndex>) -> Vec<&str> {
        let node_at = |index: NodeIndex| &self.nodes[index as usize];
        let upwards = std::iter::successors(node.map(node_at), |node| node.parent.map(node_at));
        let mut path: Vec<&str> = upwards.map(|node| node.name.as_str()).collect();
        path.reverse();
        path
    }

    /// Describes the methods that gave the kernel times.
    pub fn describe_timing(&self) -> String {
        let methods: Vec<_> = self.timing.iter().map(|timing| timing.describe()).collect();
        if methods.is_empty() { "not recorded".into() } else { methods.join("; ") }
    }
}
