//! Host time in which no kernel, copy, fence or MPI call was open.

use crate::values::join::{Join, add_histories, either, sum_rows};
use crate::{Combine, History, MetricHistories, MetricValues, NodeIndex, StackId, Stats};
use serde::{Deserialize, Serialize};

/// All gaps between the same two frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// The region that it lies directly in.
    pub region: Option<NodeIndex>,
    /// The frames that it follows and precedes. `None` is the edge of that region, or of the run.
    pub after: Option<NodeIndex>,
    pub before: Option<NodeIndex>,
    /// In a narrowed profile: `None` stands for a frame outside the window.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    /// Where those two were called, at one of its times.
    pub after_stack: Option<StackId>,
    pub before_stack: Option<StackId>,
    pub host: Stats,
    pub history: History,
    /// Only those that add up. Its region has them too.
    #[serde(default, skip_serializing_if = "MetricValues::is_empty")]
    pub metrics: MetricValues,
    #[serde(default, skip_serializing_if = "MetricHistories::is_empty")]
    pub metric_histories: MetricHistories,
}

impl Gap {
    /// How many different ones a thread keeps.
    pub const MOST: usize = 20_000;

    pub fn nodes(&mut self) -> [&mut Option<NodeIndex>; 3] {
        [&mut self.region, &mut self.after, &mut self.before]
    }

    /// One for each region and pair of frames, in that order.
    pub(crate) fn sum(gaps: Vec<Self>, join: Join) -> Vec<Self> {
        fn key(gap: &Gap) -> impl Ord + use<> {
            (gap.region, gap.after, gap.before, gap.is_cut)
        }
        let add = |sum: &mut Self, more: &Self| {
            join.stats(&mut sum.host, &more.host);
            sum.history.add(&more.history);
            for (name, &value) in &more.metrics {
                Combine::Sum.add(sum.metrics.entry(name.clone()).or_default(), value);
            }
            add_histories(&mut sum.metric_histories, &more.metric_histories);
            either(&mut sum.after_stack, more.after_stack);
            either(&mut sum.before_stack, more.before_stack);
        };
        sum_rows(gaps, |a, b| key(a).cmp(&key(b)), add)
    }
}
