//! Joins the GPUs' times and metrics to the tree of a profile.

use super::Joiner;
use crate::gpu::Doing;
use crate::gpu::GpuTimes;
use crate::metrics::gpu::{copies, energy, idle, shapes};
use crate::thread::tree;
use kokkoscope_common::FrameType;
use kokkoscope_gpu::{Capacity, EnergyReading};
use kokkoscope_profile::estimate::{UNCERTAINTY, UNTIMED_CALLS};
use kokkoscope_profile::{History, Measure, Metric, Node, NodeIndex, Owner, Slice, units::ratio};
use std::collections::{BTreeMap, BTreeSet};

fn of_node(node: NodeIndex, (metric, value): (Metric, u64)) -> Measure {
    Measure { metric, owner: Owner::Node(node), value, history: History::default() }
}

impl Joiner<'_> {
    pub fn add_device_times(&mut self, times: &mut GpuTimes, readings: &BTreeMap<u32, Vec<EnergyReading>>) {
        times.borrow_from_namesakes(|site| {
            self.node(site).filter(|node| node.is_on_gpu)?;
            self.position(site).map(|node| self.builder.node(node)).map(|node| (node.kind, &node.name))
        });
        let gpus: BTreeSet<_> = times.rows.values().flat_map(|row| row.by_gpu.keys().copied()).collect();
        let mut gpus: BTreeMap<_, _> =
            gpus.into_iter().map(|gpu| (gpu, (Capacity::of(gpu), Vec::new()))).collect();
        let has_several = gpus.len() > 1;
        for ((site, own_name), row) in &times.rows {
            let (stats, history) = row.series.results(self.scale, 1.0, 1.0);
            let (frame, growth) = (
                self.position(*site),
                ratio(stats.total_ns as f64, row.by_gpu.values().map(|it| it.ns as f64).sum()),
            );
            let node = frame.filter(|_| own_name.is_none()).unwrap_or_else(|| {
                let name = own_name.as_deref().unwrap_or(kokkoscope_common::Label::UNNAMED);
                self.builder.add(frame, &Node::new(None, FrameType::Device, name.into()))
            });
            self.builder.add_device_time(node, &stats, &history);
            if let within @ 1.. = times.windows.uncertainty((*site).into(), &row.series) {
                self.measures.push(of_node(node, (UNCERTAINTY.clone(), within)));
            }
            // A kernel's own copies are of its arguments and results.
            let is_copy =
                own_name.is_some() || self.node(*site).and_then(tree::Node::doing) == Some(Doing::Copy);
            for (gpu, share) in &row.by_gpu {
                let Some((capacity, measures)) = gpus.get_mut(gpu) else { continue };
                let time = has_several.then(|| (shapes::time(), (share.ns as f64 * growth).round() as u64));
                let values = shapes::measure(share, *capacity)
                    .chain(copies::measure(share, growth).filter(|_| is_copy));
                measures.extend(values.chain(time).map(|value| of_node(node, value)));
            }
        }
        for (site, Slice { calls, .. }) in times.windows.never_seen() {
            if self.node(site).is_some_and(|node| node.is_on_gpu) && !times.rows.contains_key(&(site, None)) {
                self.measures.extend(self.position(site).map(|node| of_node(node, (UNTIMED_CALLS, calls))));
            }
        }
        for (gpu, (_, mut measures)) in gpus {
            let owner = |spot| self.owner(spot);
            measures.extend(
                times.idle.iter().flat_map(|it| idle::measure(it, gpu, has_several, self.scale, owner)),
            );
            measures.extend(readings.get(&gpu).into_iter().flat_map(|it| energy::measure(it, self.scale)));
            measures.iter_mut().filter(|_| has_several).for_each(|it| it.metric = it.metric.of_gpu(gpu));
            self.measures.extend(measures);
        }
    }
}
