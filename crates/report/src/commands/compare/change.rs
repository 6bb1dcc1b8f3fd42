//! One time or size, old and new, and what its change means.

use super::confidence::{ConfidenceInterval, centre};
use crate::units::{marked, size, time};
use serde::Serialize;

/// A change of less than this percentage is never called faster or slower, however sure it is.
pub const LEAST_PERCENT: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    NoChange,
    TooNoisy,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        ["faster", "slower", "no change", "too noisy"][self as usize]
    }
}

pub fn signed(amount: f64, unit: fn(f64) -> String) -> String {
    format!("{}{}", if amount > 0.0 { "+" } else { "" }, unit(amount))
}

#[derive(Default)]
pub struct Change {
    pub kind: &'static str,
    pub name: String,
    pub short_name: String,
    /// Each side has a value for each turn, or none if it lacks the row.
    pub samples: [Vec<f64>; 2],
    pub calls: [f64; 2],
    /// A change matters if the larger side reaches `least_value`, and the difference reaches `least_delta`.
    pub least_value: f64,
    pub least_delta: f64,
    /// How far sampled times may be off, on both sides together.
    pub uncertainty: f64,
    /// A side is untimed if it has only the time of the launches.
    pub is_untimed: [bool; 2],
    /// A side is an estimate if its time comes from sampled GPU timing.
    pub is_estimate: [bool; 2],
    /// The row explains other rows, and fails no gate.
    pub is_only_shown: bool,
    /// The row's time varies from run to run, and there are enough runs to say by how much.
    pub needs_interval: bool,
    pub interval: Option<ConfidenceInterval>,
}

impl Change {
    pub fn named(kind: &'static str, name: &str) -> Self {
        Self { kind, name: name.into(), short_name: name.into(), ..Self::default() }
    }

    pub fn is_known(&self) -> bool {
        self.values() != [None; 2]
    }

    pub fn values(&self) -> [Option<f64>; 2] {
        self.samples.each_ref().map(|runs| (!runs.is_empty()).then(|| centre(runs)))
    }

    pub fn delta(&self) -> f64 {
        let [old, new] = self.values().map(Option::unwrap_or_default);
        new - old
    }

    pub fn percent(&self) -> Option<f64> {
        let [old, new] = self.values();
        Some(100.0 * (new? - old?) / old?.max(1.0))
    }

    fn unit(&self) -> fn(f64) -> String {
        if self.is_memory() { size } else { time }
    }

    pub fn value_texts(&self) -> [String; 2] {
        [0, 1].map(|side| match self.values()[side] {
            _ if self.is_untimed[side] => "not timed".into(),
            Some(value) => marked(self.is_estimate[side], self.unit()(value)),
            None => "-".into(),
        })
    }

    pub fn delta_text(&self) -> String {
        marked(self.is_estimate.contains(&true), signed(self.delta(), self.unit()))
    }

    /// Returns text such as `+2.0%`, `new` or `gone`.
    pub fn percent_text(&self) -> String {
        match self.percent() {
            Some(percent) => marked(self.is_estimate.contains(&true), format!("{percent:+.1}%")),
            None if self.samples[0].is_empty() => "new".into(),
            None => "gone".into(),
        }
    }

    pub fn is_memory(&self) -> bool {
        matches!(self.kind, "space" | "process")
    }

    pub fn is_large(&self) -> bool {
        self.values().into_iter().flatten().any(|value| value >= self.least_value)
    }

    /// Whether the row gets a confidence interval, and so a share of the risk of a false alarm.
    pub fn can_be_tested(&self) -> bool {
        let is_in_all_runs = self.samples.iter().all(|runs| !runs.is_empty() && !runs.contains(&0.0));
        is_in_all_runs && self.is_large() && !self.is_untimed.contains(&true)
    }

    pub fn matters(&self) -> bool {
        self.is_large() && self.delta().abs() >= self.least_delta + self.sampling_error()
    }

    /// Returns how much of the difference may come from sampling. The spread of several runs includes that
    /// already.
    pub fn sampling_error(&self) -> f64 {
        match self.is_untimed.contains(&true) {
            true => self.delta().abs(),
            false if self.needs_interval => 0.0,
            false => self.uncertainty,
        }
    }

    /// The verdict is "no change" if the whole confidence interval is within `tolerance` percent.
    pub fn verdict(&self, tolerance: f64) -> Option<Verdict> {
        let (ConfidenceInterval { low, high }, percent) = (self.interval?, self.percent()?);
        Some(if low > 0.0 && percent >= LEAST_PERCENT {
            Verdict::Slower
        } else if high < 0.0 && percent <= -LEAST_PERCENT {
            Verdict::Faster
        } else if low >= -tolerance && high <= tolerance {
            Verdict::NoChange
        } else {
            Verdict::TooNoisy
        })
    }

    /// Whether the best estimate of the change is above the limit. A new row has none, and counts only in the
    /// totals.
    pub fn seems_to_regress(&self, limit: f64) -> bool {
        !self.is_only_shown && self.matters() && self.percent().is_some_and(|percent| percent > limit)
    }

    pub fn regresses(&self, limit: f64) -> bool {
        self.seems_to_regress(limit)
            && (!self.needs_interval || self.interval.is_some_and(|it| it.low > limit))
    }
}
