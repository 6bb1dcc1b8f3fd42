//! Joins the GPUs' times and metrics to the tree of a profile.

use super::ProfileBuilder;
use crate::gpu::{GpuTimes, HostState};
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

impl ProfileBuilder<'_> {
    pub fn add_device_times(&mut self, times: &mut GpuTimes, readings: &BTreeMap<u32, Vec<EnergyReading>>) {
        times.estimate_by_label(|thread_node| {
            let node = self.tree.node(self.position(thread_node)?);
            self.node(thread_node)?.is_on_gpu.then_some((node.kind, &node.name))
        });
        let gpus: BTreeSet<_> = times.rows.values().flat_map(|row| row.by_gpu.keys().copied()).collect();
        let mut gpus: BTreeMap<_, _> =
            gpus.into_iter().map(|gpu| (gpu, (Capacity::of(gpu), Vec::new()))).collect();
        let has_several = gpus.len() > 1;
        for ((thread_node, own_name), row) in &times.rows {
            let (stats, history) = row.durations.results(self.scale, 1.0, 1.0);
            let (frame, extrapolation) = (
                self.position(*thread_node),
                ratio(stats.total_ns as f64, row.by_gpu.values().map(|it| it.ns as f64).sum()),
            );
            let node = frame.filter(|_| own_name.is_none()).unwrap_or_else(|| {
                let name = own_name.as_deref().unwrap_or(kokkoscope_common::Label::UNNAMED);
                self.tree.add(frame, &Node::new(None, FrameType::Device, name.into()))
            });
            self.tree.add_device_time(node, &stats, &history);
            if let within @ 1.. = times.windows.uncertainty((*thread_node).into(), &row.durations) {
                self.measures.push(of_node(node, (UNCERTAINTY.clone(), within)));
            }
            // The copies that a kernel causes only move its arguments and results, so they get no metrics.
            let is_copy = own_name.is_some()
                || self.node(*thread_node).and_then(tree::Node::host_state) == Some(HostState::Copy);
            for (gpu, share) in &row.by_gpu {
                let Some((capacity, measures)) = gpus.get_mut(gpu) else { continue };
                let time =
                    has_several.then(|| (shapes::time(), (share.ns as f64 * extrapolation).round() as u64));
                let values = shapes::measure(share, *capacity)
                    .chain(copies::measure(share, extrapolation).filter(|_| is_copy));
                measures.extend(values.chain(time).map(|value| of_node(node, value)));
            }
        }
        for (thread_node, Slice { calls, .. }) in times.windows.never_seen() {
            if self.node(thread_node).is_some_and(|node| node.is_on_gpu)
                && !times.rows.contains_key(&(thread_node, None))
            {
                self.measures
                    .extend(self.position(thread_node).map(|node| of_node(node, (UNTIMED_CALLS, calls))));
            }
        }
        for (gpu, (_, mut measures)) in gpus {
            let owner = |thread_row| self.owner(thread_row);
            measures.extend(
                times.idle.iter().flat_map(|it| idle::measure(it, gpu, has_several, self.scale, owner)),
            );
            measures.extend(readings.get(&gpu).into_iter().flat_map(|it| energy::measure(it, self.scale)));
            if has_several {
                for measure in &mut measures {
                    measure.metric = measure.metric.of_gpu(gpu);
                }
            }
            self.measures.extend(measures);
        }
    }
}
