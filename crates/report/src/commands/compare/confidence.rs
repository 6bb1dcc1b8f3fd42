//! The confidence interval of the ratio of two times, from repeated runs.
//!
//! A busy machine scales times and makes outliers, so a plain t interval on the times would be too wide and
//! often wrong. This is Yuen's interval on their logarithms: from eight runs on, the slowest and the fastest
//! eighth are trimmed. Runs that were made in turn count as pairs, which takes out slow drift.

use serde::Serialize;

/// This share of a side's runs is left out at either end.
const TRIMMED: f64 = 0.125;
/// The chance that any interval of a comparison misses.
pub const RISK: f64 = 0.05;
/// A series that stops once it is clear is tested after each turn from the least to the most.
pub const LEAST_TURNS: u32 = 3;
pub const MOST_TURNS: u32 = 60;
/// All those tests together err at most this many times as often as one does. A unit test below checks that.
pub const SEQUENTIAL_PENALTY: f64 = 8.0;

/// Bounds on a change, in percent of the old time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ConfidenceInterval {
    pub low: f64,
    pub high: f64,
}

/// The logarithms of one side's times, since a machine that is busy scales them.
struct Sample {
    /// The trimmed mean of the logarithms.
    centre: f64,
    /// The winsorized deviations, in the order of the runs: an outlier counts as the nearest run that is kept.
    deviations: Vec<f64>,
    kept: f64,
}

impl Sample {
    fn new(times: &[f64]) -> Self {
        let logs: Vec<_> = times.iter().map(|time| time.max(1.0).ln()).collect();
        let mut sorted = logs.clone();
        sorted.sort_by(f64::total_cmp);
        let cut = (TRIMMED * logs.len() as f64) as usize;
        let kept = &sorted[cut..logs.len() - cut];
        let clamped: Vec<_> = logs.iter().map(|log| log.clamp(kept[0], kept[kept.len() - 1])).collect();
        let middle = mean(&clamped);
        Self {
            centre: mean(kept),
            deviations: clamped.iter().map(|log| log - middle).collect(),
            kept: kept.len() as f64,
        }
    }

    /// Returns the variance of the centre, given the deviations of the runs.
    fn variance(&self, deviations: impl Iterator<Item = f64>) -> f64 {
        deviations.map(|it| it * it).sum::<f64>() / (self.kept * (self.kept - 1.0))
    }

    fn own_variance(&self) -> f64 {
        self.variance(self.deviations.iter().copied())
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Returns the time that stands for several runs: their trimmed geometric mean, or the plain mean if one is
/// zero.
pub fn centre(times: &[f64]) -> f64 {
    match times {
        [first, rest @ ..] if rest.iter().all(|time| time == first) => *first,
        _ if times.contains(&0.0) => mean(times),
        _ => Sample::new(times).centre.exp(),
    }
}

impl ConfidenceInterval {
    /// Returns Yuen's interval, which misses with the chance `risk`. Runs that were made `by_turns` are pairs.
    /// A single run has no spread, and is taken to have that of the other side.
    pub fn of(old: &[f64], new: &[f64], by_turns: bool, risk: f64) -> Option<Self> {
        let (old, new) = (Sample::new(old), Sample::new(new));
        let (variance, freedom) = match [&old, &new].map(|side| side.kept > 1.0) {
            [false, false] => return None,
            [true, true] if by_turns => {
                (old.variance(old.deviations.iter().zip(&new.deviations).map(|(a, b)| a - b)), old.kept - 1.0)
            }
            [true, true] => {
                let [a, b] = [&old, &new].map(|side| side.own_variance().max(1e-30));
                (a + b, (a + b).powi(2) / (a * a / (old.kept - 1.0) + b * b / (new.kept - 1.0)))
            }
            [is_old, _] => {
                let side = if is_old { &old } else { &new };
                (side.own_variance() * (side.kept + 1.0), side.kept - 1.0)
            }
        };
        let margin = distrs::StudentsT::ppf(1.0 - risk / 2.0, (freedom + 1e-9).floor()) * variance.sqrt();
        // Two or three noisy runs can give any bound, and JSON has no infinity.
        let percent = |log: f64| 100.0 * (new.centre - old.centre + log).min(100.0).exp_m1();
        Some(Self { low: percent(-margin), high: percent(margin) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::RngExt;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    const TRIALS: usize = 2000;

    /// Makes times with a spread of 5%, of which one in ten is up to twice as long.
    fn noisy(random: &mut TestRng, runs: u32) -> Vec<f64> {
        let mut time = |_| {
            let hiccup = if random.random_bool(0.1) { random.random_range(1.0..2.0) } else { 1.0 };
            1e9 * hiccup * distrs::Normal::ppf(random.random(), 0.0, 0.05).exp()
        };
        (0..runs).map(&mut time).collect()
    }

    fn share_of_trials(mut happens: impl FnMut(&mut TestRng) -> bool) -> f64 {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        (0..TRIALS).filter(|_| happens(&mut random)).count() as f64 / TRIALS as f64
    }

    fn misses(interval: Option<ConfidenceInterval>) -> bool {
        interval.is_some_and(|it| it.low > 0.0 || it.high < 0.0)
    }

    #[test]
    fn pairs_give_the_textbook_interval() {
        let times = |logs: [f64; 4]| logs.map(|log| 1e9 * f64::exp(log));
        let it =
            ConfidenceInterval::of(&times([0.0, 0.5, 0.2, 0.9]), &times([0.1, 0.7, 0.5, 1.3]), true, 0.05)
                .unwrap();
        // The differences have the mean 0.25 and the standard error 0.06455, and t is 3.1824.
        assert!((it.low - 4.558).abs() < 0.01 && (it.high - 57.685).abs() < 0.01, "{it:?}");
    }

    #[test]
    fn an_interval_misses_about_as_often_as_it_may() {
        for (old, new, by_turns) in [(3, 3, true), (10, 10, true), (5, 20, false), (4, 4, false)] {
            let missed = share_of_trials(|it| {
                misses(ConfidenceInterval::of(&noisy(it, old), &noisy(it, new), by_turns, RISK))
            });
            assert!((0.01..0.06).contains(&missed), "{missed} of {old} against {new} runs");
        }
    }

    #[test]
    fn looking_after_each_turn_keeps_the_risk() {
        let missed = share_of_trials(|random| {
            let (old, new) = (noisy(random, MOST_TURNS), noisy(random, MOST_TURNS));
            (LEAST_TURNS as usize..=old.len()).any(|turns| {
                misses(ConfidenceInterval::of(&old[..turns], &new[..turns], true, RISK / SEQUENTIAL_PENALTY))
            })
        });
        assert!((0.01..=RISK).contains(&missed), "{missed}");
    }
}
