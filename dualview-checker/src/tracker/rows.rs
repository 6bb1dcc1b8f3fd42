//! One row for each label: its syncs, its live views, and what could not be checked.

use super::names::{Labels, OVERFLOW};
use super::{AnyAddress, BySide, Id, LocationId, Side};
use hashbrown::HashMap;

const MAX_REGIONS_PER_ROW: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct SyncTotals {
    pub syncs: u64,
    pub bytes: u64,
    pub ticks: u64,
}

impl SyncTotals {
    pub fn plus(self, more: Self) -> Self {
        Self {
            syncs: self.syncs + more.syncs,
            bytes: self.bytes.saturating_add(more.bytes),
            ticks: self.ticks.saturating_add(more.ticks),
        }
    }
}

/// Why a view, or one of its sides, was not checked or watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Unpaired,
    OneCopy,
    Unmanaged,
    SharedAllocation,
    RealDevice,
    Kernels,
    SpecialHostMemory,
    NoWholePage,
    CannotProtect,
    Suppressed,
}

impl Limit {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Unpaired => "not checked: no sync showed which allocation is the other side",
            Self::OneCopy => "not checked: both sides are the same memory",
            Self::Unmanaged => kokkoscope_findings::View::UNMANAGED,
            Self::SharedAllocation => kokkoscope_findings::View::SHARED,
            Self::RealDevice => "device side not watched: it is not on the fake GPU",
            Self::Kernels => "kernels' reads not watched: that needs KOKKOSCOPE_DUALVIEW_KERNELS=1",
            Self::SpecialHostMemory => "host side not watched: it is not plain host memory",
            Self::NoWholePage => "host reads not watched: the data holds no whole page",
            Self::CannotProtect => "reads not always watched: no more pages could be protected",
            Self::Suppressed => "reads not watched: stale-read is suppressed",
        }
    }
}

/// What a DualView keeps when it gets new allocations.
#[derive(Clone, Copy, Default)]
pub struct KeptByResize {
    pub flags: Option<AnyAddress>,
    pub owns_flags: bool,
    pub owns_blocks: bool,
}

/// The syncs in one region, by the side that was overwritten.
pub type RegionTotals = (Id, BySide<SyncTotals>);

/// All DualViews of one label, across resizes. Most syncs touch only its first cache line.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Row {
    first_region: RegionTotals,
    /// The most often that one view's syncs changed direction.
    pub turns: u32,
    has_syncs: bool,
    other_regions: Vec<RegionTotals>,
    /// How many views have only one known side.
    pub unpaired: u64,
    pub was_checked: bool,
    pub live_views: u32,
    /// What the newest view would keep in a resize.
    pub kept: KeptByResize,
    pub limits: Vec<Limit>,
    /// Under the guard, this has the bytes that were synced to a side at each location.
    pub bytes_by_location: HashMap<(Side, LocationId), u64>,
}

impl Row {
    #[inline]
    pub fn add_sync(&mut self, region: Id, to: Side, totals: SyncTotals) {
        if !std::mem::replace(&mut self.has_syncs, true) {
            self.first_region.0 = region;
        }
        let (_, sums) =
            if self.first_region.0 == region { &mut self.first_region } else { self.other_region(region) };
        sums[to] = sums[to].plus(totals);
    }

    fn other_region(&mut self, region: Id) -> &mut RegionTotals {
        let regions = &mut self.other_regions;
        if let Some(position) = regions.iter().position(|&(known, _)| known == region) {
            return &mut regions[position];
        }
        if regions.len() < MAX_REGIONS_PER_ROW {
            let is_last = regions.len() + 1 == MAX_REGIONS_PER_ROW;
            regions.push((if is_last { OVERFLOW } else { region }, BySide::default()));
        }
        let last = regions.len() - 1;
        &mut regions[last]
    }

    pub fn regions(&self) -> impl Iterator<Item = &RegionTotals> {
        self.has_syncs.then_some(&self.first_region).into_iter().chain(&self.other_regions)
    }

    pub fn total(&self, to: Side) -> SyncTotals {
        self.regions().fold(SyncTotals::default(), |sum, (_, totals)| sum.plus(totals[to]))
    }

    pub fn note(&mut self, limit: Limit) {
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
    }
}

#[derive(Default)]
pub struct Rows {
    pub labels: Labels,
    by_index: Vec<Row>,
}

/// Each resize can add another `_mirror`.
fn without_mirrors(mut label: &[u8]) -> &[u8] {
    while let Some(shorter) = label.strip_suffix(b"_mirror") {
        label = shorter;
    }
    label
}

/// No label has the id 0, so the overflow takes that index.
fn index(id: Id) -> usize {
    if id == OVERFLOW { 0 } else { id as usize }
}

impl Rows {
    /// The labels of both sides give the same id.
    pub fn id(&mut self, label: &[u8]) -> Id {
        self.labels.id(without_mirrors(label))
    }

    pub fn known(&mut self, label: &[u8]) -> Option<Id> {
        self.labels.known(without_mirrors(label))
    }

    pub fn row(&mut self, id: Id) -> &mut Row {
        if index(id) >= self.by_index.len() {
            self.by_index.resize_with(index(id) + 1, Row::default);
        }
        &mut self.by_index[index(id)]
    }

    /// Where the most bytes of a label were synced to one side. Only the guard records this.
    pub fn busiest_location(&self, id: Id, to: Side) -> Option<LocationId> {
        let all = self.by_index.get(index(id))?.bytes_by_location.iter().filter(|((side, _), _)| *side == to);
        all.map(|(&(_, location), &bytes)| (bytes, location)).max().map(|(_, location)| location)
    }

    pub fn regions(&self, id: Id) -> impl Iterator<Item = &RegionTotals> {
        self.by_index.get(index(id)).into_iter().flat_map(Row::regions)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &Row)> {
        [OVERFLOW].into_iter().chain(1..).zip(&self.by_index)
    }
}
