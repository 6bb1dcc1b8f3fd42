//! Puts the values of metrics into a finished tree.

use crate::values::metric::{compute_rates, compute_total_rates};
use crate::{Combine, History, Metric, NodeIndex, Profile};

/// What a value belongs to.
#[derive(Clone, Copy)]
pub enum Owner {
    Run,
    Node(NodeIndex),
    /// A position in the gaps.
    Gap(usize),
}

pub struct Measure {
    pub metric: Metric,
    pub owner: Owner,
    /// The owner's own part, without that of the frames inside it.
    pub value: u64,
    pub history: History,
}

impl Profile {
    /// Adds values to their owners. A sum also counts for the frames around its owner. A rate needs no value,
    /// since it is computed.
    pub fn add_measures(&mut self, measures: impl IntoIterator<Item = Measure>) {
        for Measure { metric, owner, value, history } in measures {
            let known = self.metrics.iter().position(|known| known.name == metric.name);
            let at = known.unwrap_or(self.metrics.len());
            if known.is_none() {
                self.metrics.push(metric);
            }
            let metric = &mut self.metrics[at];
            metric.over_calls.add(&mut metric.total, value);
            let (values, histories, mut above) = match owner {
                Owner::Run => {
                    metric.history.add(&history);
                    continue;
                }
                Owner::Node(node) => {
                    let node = &mut self.nodes[node as usize];
                    (&mut node.metrics, &mut node.metric_histories, node.parent)
                }
                Owner::Gap(gap) => {
                    let gap = &mut self.gaps[gap];
                    (&mut gap.metrics, &mut gap.metric_histories, gap.region)
                }
            };
            metric.add(values, value, metric.over_calls);
            if !history.is_empty() {
                histories.entry(metric.name.clone()).or_default().add(&history);
            }
            while let Some(node) = above.filter(|_| metric.over_calls == Combine::Sum) {
                let node = &mut self.nodes[node as usize];
                metric.add(&mut node.metrics, value, Combine::Sum);
                above = node.parent;
            }
        }
        self.metrics.sort_by(|a, b| a.name.cmp(&b.name));
        for node in &mut self.nodes {
            compute_rates(&self.metrics, &mut node.metrics);
        }
        compute_total_rates(&mut self.metrics);
    }
}
