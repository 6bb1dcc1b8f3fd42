//! The metrics of a window of time.

use crate::values::join::add;
use crate::values::metric::{compute_rates, compute_total_rates};
use crate::{
    AllocationSite, Combine, Gap, Metric, MetricHistories, MetricValues, Node, NodeIndex, Part, Profile,
    units::ratio,
};
use std::ops::Range;

impl Gap {
    pub(crate) fn metrics_within(
        &self,
        window: &Range<u64>,
        metrics: &[Metric],
    ) -> (MetricValues, MetricHistories) {
        let (mut values, mut histories): (_, MetricHistories) = Default::default();
        for metric in metrics.iter().filter(|it| self.metrics.contains_key(&it.name)) {
            let part = Part::of(self.metric_histories.get(&metric.name).unwrap_or(&self.history), window);
            metric.add(&mut values, metric.part(metric.of(&self.metrics), &part), Combine::Sum);
            histories.insert(metric.name.clone(), part.history);
        }
        (values, histories)
    }
}

impl Profile {
    /// Gives `nodes` and `part` their share of each metric. `nodes` are the narrowed ones, at their old
    /// positions.
    ///
    /// A sum is split into each frame's own part, narrowed, and added up again. An own part follows its history
    /// if it has one, or else the bytes that the frame moved and allocated, or else its calls.
    pub(crate) fn share_metrics(&self, window: &Range<u64>, nodes: &mut [Node], part: &mut Self) {
        // The lists here have an entry for each node, and then one for the run.
        let position = |node: Option<NodeIndex>| node.map_or(self.nodes.len(), |node| node as usize);
        let bytes = |nodes: &[Node], sites: &[AllocationSite]| {
            let mut bytes: Vec<_> = nodes.iter().map(|node| node.history.sum().bytes).chain([0]).collect();
            for site in sites {
                add(&mut bytes[position(site.node)], site.bytes);
            }
            bytes
        };
        let (part_bytes, whole_bytes) =
            (bytes(nodes, &part.allocations), bytes(&self.nodes, &self.allocations));
        for metric in &mut part.metrics {
            let of_nodes = self.nodes.iter().map(|node| metric.of(&node.metrics));
            let mut values: Vec<_> = of_nodes.chain([metric.total]).collect();
            if metric.over_calls == Combine::Sum {
                let inner = self.nodes.iter().map(|node| (node.parent, &node.metrics));
                for (above, inner) in inner.chain(self.gaps.iter().map(|gap| (gap.region, &gap.metrics))) {
                    values[position(above)] = values[position(above)].saturating_sub(metric.of(inner));
                }
                for (at, own) in values.iter_mut().enumerate() {
                    let history = self
                        .nodes
                        .get(at)
                        .map_or(Some(&metric.history), |it| it.metric_histories.get(&metric.name));
                    if let Some(history) = history.filter(|history| !history.is_empty()) {
                        let within = Part::of(history, window);
                        *own = metric.part(*own, &within);
                        match nodes.get_mut(at) {
                            Some(node) => {
                                _ = node.metric_histories.insert(metric.name.clone(), within.history)
                            }
                            None => metric.history = within.history,
                        }
                        continue;
                    }
                    let calls = |nodes: &[Node]| nodes.get(at).map_or(1.0, |node| node.calls() as f64);
                    let share = match whole_bytes[at] {
                        0 => ratio(calls(nodes), calls(&self.nodes)),
                        whole => ratio(part_bytes[at] as f64, whole as f64),
                    };
                    *own = (*own as f64 * share).round() as u64;
                }
                for gap in &part.gaps {
                    add(&mut values[position(gap.region)], metric.of(&gap.metrics));
                }
                for (at, node) in self.nodes.iter().enumerate().rev() {
                    let value = values[at];
                    add(&mut values[position(node.parent)], value);
                }
            }
            metric.total = values[self.nodes.len()];
            for (node, value) in nodes.iter_mut().zip(values) {
                metric.add(&mut node.metrics, value, Combine::Sum);
            }
        }
        for node in nodes {
            compute_rates(&part.metrics, &mut node.metrics);
        }
        compute_total_rates(&mut part.metrics);
    }
}
