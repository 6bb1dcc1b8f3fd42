//! Host time in which no kernel, copy, fence or MPI call was open.

use crate::values::join::{Join, add_histories, keep_one_stack, sum_rows};
use crate::{Combine, History, MetricHistories, MetricValues, NodeIndex, StackId, Stats};
use serde::{Deserialize, Serialize};

/// All gaps between the same two frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// The region that the gap lies directly in.
    pub region: Option<NodeIndex>,
    /// The frames that the gap follows and precedes. `None` is the edge of the region, or of the run.
    pub after: Option<NodeIndex>,
    pub before: Option<NodeIndex>,
    /// Whether a `None` stands for a frame that narrowing has cut off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    /// The stacks of those two frames, at one occurrence of the gap.
    pub after_stack: Option<StackId>,
    pub before_stack: Option<StackId>,
    pub host: Stats,
    pub history: History,
    /// A gap has only metrics that add up. The values of its region include them.
    #[serde(default, skip_serializing_if = "MetricValues::is_empty")]
    pub metrics: MetricValues,
    #[serde(default, skip_serializing_if = "MetricHistories::is_empty")]
    pub metric_histories: MetricHistories,
}

impl Gap {
    /// How many different gaps a thread keeps.
    pub const MOST: usize = 20_000;

    pub fn nodes(&mut self) -> [&mut Option<NodeIndex>; 3] {
        [&mut self.region, &mut self.after, &mut self.before]
    }

    /// Leaves one gap for each region and pair of frames, in that order.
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
            keep_one_stack(&mut sum.after_stack, more.after_stack);
            keep_one_stack(&mut sum.before_stack, more.before_stack);
        };
        sum_rows(gaps, |a, b| key(a).cmp(&key(b)), add)
    }
}
