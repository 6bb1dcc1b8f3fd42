//! The syncs of each DualView's label, for the table and the advice on transfers.

use crate::call_site::CallSite;
use kokkoscope_common::clock::Clock;
use kokkoscope_findings::{Cost, Finding, RegionSyncs, Syncs, View, advice};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const MOST_LABELS: usize = 1 << 16;
const MOST_SITES: usize = 32;
const TOO_MANY: &str = "[too many labels]";

/// The syncs of one label from one call site, to the host (0) or to the device (1).
struct Flow {
    to: usize,
    site: Arc<CallSite>,
    all: Sum,
    redundant: Sum,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    syncs: u64,
    bytes: u64,
    ticks: u64,
}

impl Sum {
    fn plus(self, more: Self) -> Self {
        Self {
            syncs: self.syncs + more.syncs,
            bytes: self.bytes + more.bytes,
            ticks: self.ticks + more.ticks,
        }
    }
}

#[derive(Default)]
pub struct Row {
    flows: Vec<Flow>,
    /// The most times that the syncs of one view have changed direction.
    pub turns: u32,
    /// Why views of this label are not checked.
    pub limits: BTreeSet<&'static str>,
}

impl Row {
    pub fn add_sync(
        &mut self,
        to: usize,
        site: Arc<CallSite>,
        (bytes, ticks, is_redundant): (usize, u64, bool),
    ) {
        let same = self.flows.iter().position(|it| it.to == to && it.site == site);
        let last =
            || self.flows.iter().rposition(|it| it.to == to).filter(|_| self.flows.len() >= MOST_SITES);
        let position = same.or_else(last).unwrap_or_else(|| {
            self.flows.push(Flow { to, site, all: Sum::default(), redundant: Sum::default() });
            self.flows.len() - 1
        });
        let (flow, sum) = (&mut self.flows[position], Sum { syncs: 1, bytes: bytes as u64, ticks });
        flow.all = flow.all.plus(sum);
        if is_redundant {
            flow.redundant = flow.redundant.plus(sum);
        }
    }
}

pub struct SyncTable {
    rows: BTreeMap<Arc<str>, Row>,
    pub events: u64,
    clock: Clock,
}

impl Default for SyncTable {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), events: 0, clock: Clock::start() }
    }
}

impl SyncTable {
    pub fn row(&mut self, label: &Arc<str>) -> &mut Row {
        let has_room = self.rows.len() < MOST_LABELS || self.rows.contains_key(label);
        self.rows.entry(if has_room { label.clone() } else { TOO_MANY.into() }).or_default()
    }

    pub fn synced_bytes(&self) -> u64 {
        self.rows.values().flat_map(|row| &row.flows).map(|flow| flow.all.bytes).sum()
    }

    fn cost(&self, sums: impl IntoIterator<Item = Sum>) -> Cost {
        let Sum { syncs, bytes, ticks } = sums.into_iter().fold(Sum::default(), Sum::plus);
        Cost { syncs, bytes, seconds: self.clock.read().ns(ticks) as f64 / 1e9 }
    }

    fn syncs<'a>(&self, flows: impl Iterator<Item = &'a Flow> + Clone) -> Syncs {
        let [to_host, to_device] =
            [0, 1].map(|to| self.cost(flows.clone().filter(|it| it.to == to).map(|it| it.all)));
        Syncs { to_host, to_device }
    }

    pub fn views(&self) -> Vec<View> {
        let most_first = |syncs: &Syncs| Reverse(syncs.to_device.bytes + syncs.to_host.bytes);
        let view = |(label, row): (&Arc<str>, &Row)| {
            let of_region = |region: &Option<String>| RegionSyncs {
                region: region.clone(),
                syncs: self.syncs(row.flows.iter().filter(|it| it.site.region == *region)),
            };
            let regions = BTreeSet::from_iter(row.flows.iter().map(|it| &it.site.region));
            let mut regions = Vec::from_iter(regions.into_iter().map(of_region));
            regions.sort_by_key(|it| most_first(&it.syncs));
            let not_watched = row.limits.iter().map(|&it| it.into()).collect();
            View { label: label.to_string(), syncs: self.syncs(row.flows.iter()), regions, not_watched }
        };
        let mut views = Vec::from_iter(self.rows.iter().map(view));
        views.sort_by_key(|it| most_first(&it.syncs));
        views
    }

    pub fn advice(&self) -> Vec<Finding> {
        let mut all = Vec::new();
        for (label, row) in &self.rows {
            for flow in row.flows.iter().filter(|it| it.redundant.syncs > 0) {
                let (cost, locations) = (self.cost([flow.redundant]), vec![flow.site.location("synced")]);
                let side = ["host", "device"][flow.to];
                all.push(advice::redundant_transfer(label.to_string(), cost.syncs, cost, locations, side));
            }
            if row.turns >= advice::PING_PONG_TURNS {
                let busiest = |(to, role)| {
                    let flow = row.flows.iter().filter(|it| it.to == to).max_by_key(|it| it.all.bytes)?;
                    Some(flow.site.location(role))
                };
                let locations = [(1, "to device"), (0, "to host")].into_iter().filter_map(busiest).collect();
                let Syncs { to_host, to_device } = self.syncs(row.flows.iter());
                let cost = self.cost(row.flows.iter().map(|it| it.all));
                all.push(advice::ping_pong(
                    label.to_string(),
                    to_host.syncs.min(to_device.syncs),
                    cost,
                    locations,
                ));
            }
        }
        all
    }
}
