//! The energy that a GPU took, and its mean power.

use super::group::grouped;
use crate::call_stats::TickScale;
use kokkoscope_gpu::EnergyReading;
use kokkoscope_profile::{History, Layout, Measure, Metric, Owner, Unit};

pub fn measure(readings: &[EnergyReading], scale: &TickScale) -> Vec<Measure> {
    let energy = Metric::sum("gpu_energy_mj", "energy", Unit::Millijoules);
    let time = Metric::sum("gpu_metered_ns", "", Unit::Nanoseconds);
    let power = Metric::rate("gpu_power_mw", "mean power", Unit::Milliwatts, &energy, &time);
    let [energy, time, power] = grouped("GPU", Layout::Totals, [energy, time, power]);
    let steps = readings.windows(2).map(|pair| {
        let span = scale.since_start(pair[0].ticks)..scale.since_start(pair[1].ticks);
        (span, pair[1].millijoules.saturating_sub(pair[0].millijoules))
    });
    let mut used = History(steps.map(|(span, millijoules)| energy.slice(span, millijoules)).collect());
    used.thin(History::MOST);
    let sum = used.sum();
    let metered = History(vec![time.slice(sum.from..sum.to, sum.total)]);
    let all = [(energy, sum.bytes, used), (time, sum.total, metered), (power, 0, History::default())];
    let of_run = |(metric, value, history)| Measure { metric, owner: Owner::Run, value, history };
    all.into_iter().filter(|_| sum.bytes > 0).map(of_run).collect()
}
