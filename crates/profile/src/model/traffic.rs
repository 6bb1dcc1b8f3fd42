//! What a GPU would move for each line of a run on the fake GPU, and the fences and copies that did nothing.

use crate::Combine::Sum;
use crate::values::join::sum_rows;
use crate::{Group, Layout, Metric, StackId, Unit};
use serde::{Deserialize, Serialize};

/// The threads that a GPU runs in step.
pub const WARP: usize = 32;
/// A GPU moves memory in aligned pieces of this many bytes.
pub const SECTOR: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// Why a process could not count, and what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_counted: Option<String>,
    pub accesses: Vec<AccessSite>,
    pub copies: Vec<CopySite>,
    pub fences: Vec<FenceSite>,
}

/// One instruction of a kernel, on one view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccessSite {
    pub kernel: String,
    pub policy: Policy,
    /// The extents of the kernel's largest range or league.
    pub extents: Vec<u64>,
    pub view: String,
    /// How many of the view's dimensions have more than one element.
    pub dimensions: u8,
    pub operation: Operation,
    pub pattern: Pattern,
    /// The innermost nested loop around it, in a team's kernel.
    pub nest: Option<NestedLoop>,
    pub stack: Option<StackId>,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    Range,
    /// The tile is the one that CUDA would use.
    MDRange {
        iterates_left: bool,
        tile: Vec<u64>,
        is_default_tile: bool,
    },
    Teams {
        threads: u32,
        lanes: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Load,
    Store,
    Atomic,
}

/// Where neighbouring threads are in the view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    /// All are at one element, or else a thread has no neighbours.
    Uniform,
    Contiguous,
    /// The threads differ in an index that is not the contiguous one. Both indices count from 0.
    Across {
        index: u8,
        contiguous: u8,
        rank: u8,
        coverage: Coverage,
    },
    /// The threads are in neighbouring structs of so many bytes.
    Structs {
        bytes: u64,
    },
    /// The threads are so many elements apart.
    Stride {
        elements: u64,
    },
    /// Each thread runs through a contiguous range of its own.
    Rows {
        are_equal: bool,
    },
    /// The threads are at no regular distance. The view may have a few components for each item, which its
    /// layout keeps far apart.
    Indirect {
        has_components_apart: bool,
    },
    /// All of the kernel's threads update so few addresses.
    Piled {
        addresses: u64,
    },
}

/// How a kernel gets through the contiguous index of a view, where neighbouring threads do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// The kernel uses only a few values of the index, as on a face of a grid.
    Little,
    ByEachThread,
    /// Threads of other warps have the other values.
    ByThreads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NestedLoop {
    pub over: Sharers,
    /// The largest number of indices that was seen.
    pub length: u64,
}

/// Who shares out the indices of a nested loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sharers {
    Threads,
    Lanes,
    Both,
    /// The loop is a `single`.
    Nobody,
}

/// Estimates for the whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// How often a warp ran the instruction.
    pub requests: u64,
    /// Summed over the requests: the lanes that had work, their sectors, and the bytes that they asked for.
    pub lanes: u64,
    pub sectors: u64,
    pub asked_bytes: u64,
    /// The sectors that the first-level cache would not have, and the part of them that is used.
    pub moved_bytes: u64,
    pub needed_bytes: u64,
}

/// The copies between two labels from one call stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopySite {
    pub to: String,
    pub from: String,
    pub stack: Option<StackId>,
    pub all: Copies,
    /// The copies whose destination held the same bytes before.
    pub unchanged: Copies,
    /// The copies of which no byte was read before it was overwritten or freed. An unchanged copy is not
    /// counted here.
    pub unread: Copies,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Copies {
    pub count: u64,
    pub bytes: u64,
}

/// The program's own fences from one call stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FenceSite {
    pub stack: Option<StackId>,
    pub calls: u64,
    /// The fences with no work to wait for.
    pub idle: u64,
    /// The fences after which nothing used the awaited work out of order before the next wait.
    pub early: u64,
}

impl Counts {
    pub fn wasted_bytes(&self) -> u64 {
        self.moved_bytes.saturating_sub(self.needed_bytes)
    }

    /// The unused bytes of the requests' sectors that cost nothing, since the cache has them or keeps them for later.
    pub fn hidden_bytes(&self) -> u64 {
        let unused = self.sectors.saturating_mul(SECTOR as u64).saturating_sub(self.asked_bytes);
        unused.saturating_sub(self.wasted_bytes())
    }

    /// Returns the counts as the metrics of a kernel.
    pub fn metrics(&self) -> impl Iterator<Item = (Metric, u64)> + use<> {
        let metrics = [
            ("traffic_wasted_bytes", "wasted", Unit::Bytes, self.wasted_bytes()),
            ("traffic_moved_bytes", "moved", Unit::Bytes, self.moved_bytes),
            ("traffic_needed_bytes", "needed", Unit::Bytes, self.needed_bytes),
            ("traffic_requests", "requests", Unit::Count, self.requests),
            ("traffic_sectors", "sectors", Unit::Count, self.sectors),
            ("traffic_lanes", "lanes", Unit::Count, self.lanes),
        ];
        (0..).zip(metrics).map(|(position, (name, title, unit, value))| {
            let layout = if unit == Unit::Bytes { Layout::Columns } else { Layout::Hidden };
            let group = Some(Group { title: "Traffic of the kernels".into(), layout, position });
            (Metric { group, ..Metric::sum(name, title, unit) }, value)
        })
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        Sum.add(&mut self.requests, more.requests);
        Sum.add(&mut self.lanes, more.lanes);
        Sum.add(&mut self.sectors, more.sectors);
        Sum.add(&mut self.asked_bytes, more.asked_bytes);
        Sum.add(&mut self.moved_bytes, more.moved_bytes);
        Sum.add(&mut self.needed_bytes, more.needed_bytes);
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum += part;
        }
        sum
    }
}

impl std::ops::AddAssign for Copies {
    fn add_assign(&mut self, more: Self) {
        Sum.add(&mut self.count, more.count);
        Sum.add(&mut self.bytes, more.bytes);
    }
}

impl AccessSite {
    fn identity(&self) -> impl Ord + '_ {
        let Self { kernel, policy, view, dimensions, operation, pattern, nest, stack, .. } = self;
        (kernel, view, stack, operation, pattern, policy, dimensions, nest)
    }

    fn add(&mut self, more: &Self) {
        self.counts += more.counts;
        if size_order(&more.extents) > size_order(&self.extents) {
            self.extents.clone_from(&more.extents);
        }
    }
}

/// Orders extents by their product, as a process orders its own launches. The extents themselves break a tie,
/// so that the result does not depend on the order of merging.
fn size_order(extents: &[u64]) -> impl Ord {
    (extents.iter().copied().reduce(u64::saturating_mul), extents)
}

impl std::iter::Sum for Copies {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum += part;
        }
        sum
    }
}

impl CopySite {
    fn add(&mut self, more: &Self) {
        self.all += more.all;
        self.unchanged += more.unchanged;
        self.unread += more.unread;
    }
}

impl FenceSite {
    pub fn add(&mut self, more: &Self) {
        Sum.add(&mut self.calls, more.calls);
        Sum.add(&mut self.idle, more.idle);
        Sum.add(&mut self.early, more.early);
    }
}

impl Traffic {
    pub(crate) fn rows(&self) -> usize {
        self.accesses.len() + self.copies.len() + self.fences.len()
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.not_counted = self.not_counted.take().max(other.not_counted);
        self.accesses.extend(other.accesses);
        self.copies.extend(other.copies);
        self.fences.extend(other.fences);
    }

    /// Leaves one row for each access site, copy and fence.
    pub(crate) fn summed(self) -> Self {
        let by_call_site =
            |a: &CopySite, b: &CopySite| (a.stack, &a.to, &a.from).cmp(&(b.stack, &b.to, &b.from));
        Self {
            not_counted: self.not_counted,
            accesses: sum_rows(self.accesses, |a, b| a.identity().cmp(&b.identity()), AccessSite::add),
            copies: sum_rows(self.copies, by_call_site, CopySite::add),
            fences: sum_rows(self.fences, |a, b| a.stack.cmp(&b.stack), FenceSite::add),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged_extents(ranks: [&[u64]; 2]) -> Vec<u64> {
        let access = |extents: &[u64]| AccessSite {
            kernel: "stencil".into(),
            policy: Policy::Range,
            extents: extents.into(),
            view: "grid".into(),
            dimensions: 2,
            operation: Operation::Load,
            pattern: Pattern::Contiguous,
            nest: None,
            stack: None,
            counts: Counts::default(),
        };
        Traffic { accesses: ranks.map(access).into(), ..Traffic::default() }
            .summed()
            .accesses
            .remove(0)
            .extents
    }

    #[test]
    fn a_merge_keeps_the_extents_with_the_larger_product_in_either_order() {
        let cases: [[&[u64]; 2]; 4] =
            [[&[8, 100], &[9, 2]], [&[6, 4], &[4, 6]], [&[0], &[]], [&[2, u64::MAX], &[3, 3]]];
        for [kept, other] in cases {
            assert_eq!([[kept, other], [other, kept]].map(merged_extents), [kept; 2]);
        }
    }
}
