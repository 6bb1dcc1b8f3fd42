//! Chooses which warps of which launches are traced. The choice goes by counts alone, so a run gives the same figures
//! each time.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The budgets of accesses that are traced freely: the first of the run, and beyond those the first of each kernel.
const BUDGET_OF_RUN: u64 = 1 << 20;
const BUDGET_OF_KERNEL: u64 = 64 << 10;
/// A launch takes this share of the remaining budget, so that later launches get some too.
const SHARE_OF_LAUNCH: f64 = 0.125;
/// Once the budget is spent, this share of the warps is traced. A small launch then often has none.
const LEAST_RATE: f64 = 1.0 / 256.0;
/// A kernel's first launch traces this many lanes, since the cost of its warps is not known yet.
const FIRST_LANES: usize = 2048;
const FIRST_UNITS: usize = 8;
/// One launch traces at most this many units and accesses.
const MOST_UNITS: f64 = 256.0;
const MOST_ACCESSES: f64 = 1e6;

/// What has been traced of one kernel.
#[derive(Default)]
pub struct Traced {
    pub launches: u64,
    pub units: u64,
    pub accesses: u64,
}

pub struct Sample {
    /// The chosen units in rising order.
    pub units: Vec<u64>,
    /// How many units each chosen one stands for.
    pub weight: f64,
}

impl Traced {
    /// Cuts the launch into equal strata and takes a random unit of each, so that every unit has the same chance.
    pub fn choose(&self, units: u64, lanes_of_unit: usize, accesses_of_run: u64) -> Sample {
        let left =
            BUDGET_OF_RUN.saturating_sub(accesses_of_run).max(BUDGET_OF_KERNEL.saturating_sub(self.accesses));
        // A unit without accesses still costs an event for each lane.
        let wanted = match self.accesses.checked_div(self.units).map(|it| it.max(lanes_of_unit as u64) as f64)
        {
            None => (FIRST_LANES / lanes_of_unit).max(FIRST_UNITS) as f64,
            Some(cost) => (left as f64 * SHARE_OF_LAUNCH / cost)
                .max(units as f64 * LEAST_RATE)
                .min(MOST_ACCESSES / cost),
        };
        let width = (units as f64 / wanted.min(MOST_UNITS)).ceil().max(1.0) as u64;
        let within =
            |start| BuildHasherDefault::<DefaultHasher>::default().hash_one((self.launches, start)) % width;
        let chosen = (0..units).step_by(width as usize).map(|start| start + within(start));
        Sample { units: chosen.filter(|&unit| unit < units).collect(), weight: width as f64 }
    }
}

#[test]
fn the_weights_of_a_long_run_add_up_to_its_warps_and_few_are_traced() {
    for units in [1, 7, 100, 5000, 1_000_000] {
        let (mut traced, mut sum) = (Traced::default(), 0.0);
        let launches = (20_000_000 / units).min(200_000);
        for _ in 0..launches {
            let sample = traced.choose(units, 32, traced.accesses);
            sum += sample.weight * sample.units.len() as f64;
            (traced.launches, traced.units) = (traced.launches + 1, traced.units + sample.units.len() as u64);
            traced.accesses = 1000 * traced.units;
        }
        assert!((sum / (launches * units) as f64 - 1.0).abs() < 0.05, "{units}: {sum}");
        assert!(traced.units < launches * units / 50, "{units}: {}", traced.units);
    }
}
