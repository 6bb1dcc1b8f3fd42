//! Counts what no clock measures: launches, fences, copies and allocations, with the call sites that make them.
//!
//! Launches and fences include those that Kokkos makes itself. Filling a view with a value is a copy of no
//! bytes.

use crate::analysis::Analysis;
use crate::facts::copies::{directed_name, is_fill};
use crate::facts::names::{ShortNames, without_numbers};
use crate::units;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, SpaceMemory, StackId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quantity {
    Launches,
    Fences,
    Copies,
    BytesCopied,
    Allocations,
    BytesAllocated,
}

impl Quantity {
    pub const ALL: [Self; 6] = [
        Self::Launches,
        Self::Fences,
        Self::Copies,
        Self::BytesCopied,
        Self::Allocations,
        Self::BytesAllocated,
    ];

    pub fn title(self) -> &'static str {
        ["launches", "fences", "copies", "bytes copied", "allocations", "bytes allocated"][self as usize]
    }

    pub fn is_size(self) -> bool {
        matches!(self, Self::BytesCopied | Self::BytesAllocated)
    }

    /// Formats an amount. A count per step needs more decimals than other counts do.
    pub fn show(self, amount: f64) -> String {
        match amount {
            _ if self.is_size() => units::size(amount),
            _ if amount >= 1000.0 || amount.fract() == 0.0 => units::count(amount),
            _ => {
                let decimals = (1.0 - amount.log10().floor()).max(2.0) as usize;
                format!("{amount:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
            }
        }
    }
}

/// One quantity of one frame or label, as a mean over the ranks.
#[derive(Default)]
pub(crate) struct Count<'a> {
    pub amount: f64,
    calls: f64,
    /// Some other name differs from this count's name only in its numbers.
    is_numbered: bool,
    pub call_sites: Vec<CallSiteCount<'a>>,
}

/// The part of a count that comes from one call site.
pub(crate) struct CallSiteCount<'a> {
    /// The name of the frame before the call. Unlike a line number, it outlasts an edit of the file.
    pub after: &'a str,
    pub stack: Option<StackId>,
    pub amount: f64,
}

/// The keys are full names.
pub(crate) type CountsByName<'a> = BTreeMap<String, Count<'a>>;

impl Count<'_> {
    /// Divides a count in the loop by the steps. The loop's ends are known only to a step. So a row that is one
    /// step away from a whole number of calls per step gets that number, and a single call belongs to no step.
    pub fn per_step(&self, steps: u64) -> f64 {
        let steps = steps as f64;
        let whole = (self.calls / steps).round();
        match self.calls {
            ..=1.0 if !self.is_numbered => 0.0,
            calls if (calls - whole * steps).abs() <= whole => whole * (self.amount / calls),
            _ => self.amount / steps,
        }
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn has_memory(&self) -> bool {
        (!self.profile.spaces.is_empty() || self.profile.allocates_nothing) && !self.profile.lacks_allocations
    }

    /// The timer records no memory, and the stack's reports leave out rows.
    pub(crate) fn has_counts_of(&self, quantity: Quantity) -> bool {
        let source = self.profile.source;
        match quantity {
            _ if source.is_stack() => false,
            Quantity::Launches if !self.profile.held_back_by.is_empty() => false,
            Quantity::Launches => self.has_times() && self.profile.records(FrameType::For),
            Quantity::Allocations | Quantity::BytesAllocated => self.has_memory(),
            _ => self.has_times() && source.is_recorder(),
        }
    }

    pub(crate) fn counts(&self, quantity: Quantity) -> CountsByName<'a> {
        let mut counts = match quantity {
            Quantity::Allocations | Quantity::BytesAllocated => self.allocation_counts(quantity),
            _ => self.frame_counts(quantity),
        };
        let mut names_by_pattern = BTreeMap::<_, u64>::new();
        for name in counts.keys() {
            *names_by_pattern.entry(without_numbers(name)).or_default() += 1;
        }
        for (name, count) in &mut counts {
            count.is_numbered = names_by_pattern[&without_numbers(name)] > 1;
        }
        counts
    }

    fn allocation_counts(&self, quantity: Quantity) -> CountsByName<'a> {
        let mut counts = CountsByName::new();
        for site in &self.profile.allocations {
            let count = counts.entry(format!("\"{}\" in {}", site.label, site.space)).or_default();
            let amount = self.mean(if quantity.is_size() { site.bytes } else { site.count });
            let after = site.node.map_or("", |node| &self.tree.node(node).name);
            count.call_sites.push(CallSiteCount { after, stack: site.stack, amount });
            (count.amount, count.calls) = (count.amount + amount, count.calls + self.mean(site.count));
        }
        counts
    }

    fn frame_counts(&self, quantity: Quantity) -> CountsByName<'a> {
        let mut gaps_before = vec![Vec::<&Gap>::new(); self.profile.nodes.len()];
        for gap in &self.profile.gaps {
            if let Some(node) = gap.before {
                gaps_before[node as usize].push(gap);
            }
        }
        let mut counts = CountsByName::new();
        for (index, node) in self.nodes() {
            let amount = self.mean(match (quantity, node.kind) {
                (Quantity::Launches, kind) if kind.is_kernel() => node.calls(),
                (Quantity::Fences, FrameType::Fence) | (Quantity::Copies, FrameType::Copy) => node.calls(),
                (Quantity::BytesCopied, FrameType::Copy) if !is_fill(node) => node.bytes(),
                _ => continue,
            });
            let count = counts.entry(directed_name(node)).or_default();
            (count.amount, count.calls) = (count.amount + amount, count.calls + self.mean(node.calls()));

            let (gaps, stack) = (&gaps_before[index as usize], self.stacks[index as usize]);
            let calls: f64 = gaps.iter().map(|gap| gap.host.calls as f64).sum();
            count.call_sites.extend(gaps.iter().map(|gap| CallSiteCount {
                after: gap.after.map_or("", |node| &self.tree.node(node).name),
                stack: gap.before_stack.or(stack),
                amount: amount * units::ratio(gap.host.calls as f64, calls),
            }));
            if gaps.is_empty() {
                let after = node.parent.map_or("", |node| &self.tree.node(node).name);
                count.call_sites.push(CallSiteCount { after, stack, amount });
            }
        }
        counts
    }

    /// Returns for each label its bytes at the peak of a space, and where the largest part of them was
    /// allocated.
    pub(crate) fn at_peak(&self, space: &'a SpaceMemory) -> BTreeMap<&'a str, (f64, Option<StackId>)> {
        let mut labels = BTreeMap::new();
        for alive in &space.alive {
            let stack = self.profile.site_of(alive).and_then(|site| site.stack);
            labels.entry(alive.label.as_str()).or_insert((0.0, stack)).0 +=
                alive.bytes as f64 * alive.count as f64;
        }
        labels
    }
}

/// Gives each of these names of counts a short form that no other has.
pub(crate) fn shortener<'a>(names: impl Iterator<Item = &'a String>) -> impl Fn(&str) -> String {
    let short_names = ShortNames::new(names.map(|name| (FrameType::For, name.into())));
    move |name| short_names.of(FrameType::For, name).into()
}

/// Returns the key whose amounts have the largest sum, and that sum.
pub(crate) fn largest<K: Ord>(amounts: impl IntoIterator<Item = (K, f64)>) -> Option<(K, f64)> {
    let mut sums = BTreeMap::new();
    for (key, amount) in amounts {
        *sums.entry(key).or_insert(0.0) += amount;
    }
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}
