//! A measure of frames beside their time, as data. A profile describes its own metrics, so the
//! merge and the formats have no code for any one of them.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// The key in JSON, and the column in CSV.
    pub name: Cow<'static, str>,
    /// The heading in a table.
    pub title: Cow<'static, str>,
    pub unit: Unit,
    /// Also over threads, and from a frame to the one around it.
    pub over_calls: Combine,
    pub over_ranks: Combine,
    /// Of the whole run, inside frames or not.
    pub total: u64,
}

/// By the name of the metric. One that is absent is 0.
pub type MetricValues = BTreeMap<Cow<'static, str>, u64>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Bytes,
    Nanoseconds,
    /// Also a unit that is newer than this reader.
    #[serde(other)]
    Count,
}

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
        Self { name, title, unit, over_calls: calls, over_ranks: ranks, total: 0 }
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
