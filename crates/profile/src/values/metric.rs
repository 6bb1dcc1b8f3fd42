//! A measure of frames beside their time, as data. A profile describes its own metrics, so the
//! merge and the formats have no code for any one of them.

use crate::units::{Unit, ratio};
use crate::{History, Part, Slice};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// The key in JSON, and the column in CSV.
    pub name: Cow<'static, str>,
    /// The heading in a table.
    pub title: Cow<'static, str>,
    pub unit: Unit,
    /// How values combine over calls, over threads, and from a frame to the one around it.
    pub over_calls: Combine,
    pub over_ranks: Combine,
    /// The value of the whole run, inside frames or not.
    pub total: u64,
    /// The history of the part of `total` that lies outside all frames and gaps.
    #[serde(default, skip_serializing_if = "History::is_empty")]
    pub history: History,
    /// A metric without a group is a column in the tables of frames.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
    /// For a rate: the names of the amount and of the time that it is computed from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_of: Option<[Cow<'static, str>; 2]>,
}

/// The metrics of one title are shown together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub title: Cow<'static, str>,
    pub layout: Layout,
    pub position: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// A table with a line for each frame.
    Columns,
    /// The metrics add up to a whole, and each frame's or gap's part of each has a line.
    Parts,
    /// One line for the run.
    Totals,
    /// Only files have the metric. A layout that is newer than this reader is hidden too.
    #[serde(other)]
    Hidden,
}

/// Values by the name of their metric. An absent value is 0.
pub type MetricValues = BTreeMap<Cow<'static, str>, u64>;
/// When a frame's own part of each metric came about. A metric without a history is taken to follow the frame's
/// calls.
pub type MetricHistories = BTreeMap<Cow<'static, str>, History>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Combine {
    Sum,
    Max,
}

impl Combine {
    #[inline(always)]
    pub fn add(self, value: &mut u64, more: u64) {
        *value = if self == Self::Sum { value.saturating_add(more) } else { more.max(*value) };
    }
}

impl Metric {
    pub const fn new(
        name: &'static str,
        title: &'static str,
        unit: Unit,
        calls: Combine,
        ranks: Combine,
    ) -> Self {
        let (name, title) = (Cow::Borrowed(name), Cow::Borrowed(title));
        Self {
            name,
            title,
            unit,
            over_calls: calls,
            over_ranks: ranks,
            total: 0,
            history: History(Vec::new()),
            group: None,
            rate_of: None,
        }
    }

    /// A metric that adds up over calls and ranks.
    pub const fn sum(name: &'static str, title: &'static str, unit: Unit) -> Self {
        Self::new(name, title, unit, Combine::Sum, Combine::Sum)
    }

    pub const fn max(name: &'static str, title: &'static str, unit: Unit) -> Self {
        Self::new(name, title, unit, Combine::Max, Combine::Max)
    }

    /// A metric that is `amount` for each second of `time`.
    pub fn rate(name: &'static str, title: &'static str, unit: Unit, amount: &Self, time: &Self) -> Self {
        Self { rate_of: Some([amount.name.clone(), time.name.clone()]), ..Self::max(name, title, unit) }
    }

    /// This metric for one of several GPUs.
    pub fn of_gpu(&self, gpu: u32) -> Self {
        let named = |name: &Cow<'_, str>| Cow::from(format!("{name}_gpu{gpu}"));
        let titled = |group: Group| Group {
            title: group.title.replace("the GPU", "GPU").replacen("GPU", &format!("GPU {gpu}"), 1).into(),
            ..group
        };
        let (group, rate_of) =
            (self.group.clone().map(titled), self.rate_of.as_ref().map(|names| names.each_ref().map(named)));
        Self { name: named(&self.name), group, rate_of, ..self.clone() }
    }

    /// Makes a slice of this metric's history. A time is kept as its `total`, and any other amount as its
    /// `bytes`.
    pub fn slice(&self, Range { start: from, end: to }: Range<u64>, amount: u64) -> Slice {
        let (total, bytes) =
            if self.unit == Unit::Nanoseconds { (amount, 0) } else { (to.saturating_sub(from), amount) };
        Slice { from, to, calls: 1, total, min: total, max: total, bytes }
    }

    /// How much of a value falls into a part of its history.
    pub(crate) fn part(&self, value: u64, part: &Part) -> u64 {
        if self.unit == Unit::Nanoseconds { part.time(value) } else { part.bytes(value) }
    }

    fn rate_from(&self, value_of: impl Fn(&str) -> Option<u64>) -> Option<u64> {
        let [amount, ns] = self.rate_of.as_ref()?.each_ref().map(|name| value_of(name).unwrap_or(0) as f64);
        Some(ratio(amount, ns / 1e9).round() as u64)
    }

    pub fn of(&self, values: &MetricValues) -> u64 {
        values.get(&self.name).copied().unwrap_or(0)
    }

    pub fn add(&self, values: &mut MetricValues, more: u64, how: Combine) {
        if more > 0 {
            how.add(values.entry(self.name.clone()).or_default(), more);
        }
    }
}

pub(crate) fn compute_rates(metrics: &[Metric], values: &mut MetricValues) {
    for metric in metrics {
        if let Some(rate) = metric.rate_from(|name| values.get(name).copied()) {
            values.remove(&metric.name);
            metric.add(values, rate, Combine::Max);
        }
    }
}

pub(crate) fn compute_total_rates(metrics: &mut [Metric]) {
    let mut totals = metrics.iter().map(|metric| (metric.name.clone(), metric.total)).collect();
    compute_rates(metrics, &mut totals);
    for metric in metrics {
        metric.total = metric.of(&totals);
    }
}
