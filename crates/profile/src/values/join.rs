//! The two ways in which the figures of one row come together.

use crate::values::metric::compute_rates;
use crate::values::size_history::{SizeHistory, add_sizes};
use crate::{Metric, MetricHistories, MetricValues, StackId, Stats};

#[derive(Clone, Copy)]
pub enum Join {
    /// More calls by the same process.
    Calls,
    /// The calls of other processes. The number is their rank, if they are a single process.
    Ranks(u32),
}

impl Join {
    pub(crate) fn stats(self, ours: &mut Stats, theirs: &Stats) {
        match self {
            Self::Calls => ours.add(theirs),
            Self::Ranks(rank) => ours.merge(theirs, rank),
        }
    }

    pub(crate) fn sizes(self, ours: &mut SizeHistory, theirs: &SizeHistory) {
        let peak = |sizes: &SizeHistory| sizes.iter().map(|step| step.1).max();
        match self {
            Self::Calls => add_sizes(ours, theirs),
            Self::Ranks(_) if (peak(theirs), theirs) > (peak(ours), &*ours) => ours.clone_from(theirs),
            Self::Ranks(_) => {}
        }
    }

    pub(crate) fn metrics(self, metrics: &[Metric], ours: &mut MetricValues, theirs: &MetricValues) {
        for metric in metrics.iter().filter(|_| !theirs.is_empty()) {
            let how = if let Self::Calls = self { metric.over_calls } else { metric.over_ranks };
            metric.add(ours, metric.of(theirs), how);
        }
        compute_rates(metrics, ours);
    }
}

pub(crate) fn add_histories(ours: &mut MetricHistories, theirs: &MetricHistories) {
    for (name, history) in theirs {
        ours.entry(name.clone()).or_default().add(history);
    }
}

/// Keeps one of two stacks. Both are valid, and taking the larger id does not depend on the order of joining.
pub(crate) fn keep_one_stack(ours: &mut Option<StackId>, theirs: Option<StackId>) {
    *ours = theirs.max(*ours);
}

/// Sorts rows, and adds up those that compare as equal.
pub(crate) fn sum_rows<T>(
    mut rows: Vec<T>,
    order: fn(&T, &T) -> std::cmp::Ordering,
    add: impl Fn(&mut T, &T),
) -> Vec<T> {
    rows.sort_by(order);
    rows.dedup_by(|more, sum| {
        let is_same = order(more, sum).is_eq();
        if is_same {
            add(sum, more);
        }
        is_same
    });
    rows
}

pub(crate) fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}
