//! Chooses how closely each launch is checked for races.
//!
//! Recording an access costs several times as much as testing its state. So a run is checked in full only until a
//! budget is spent, and then each kernel periodically. The choice goes by counts alone, so a run finds the same each
//! time.

use hashbrown::HashMap;

/// The budgets of accesses that are recorded in full: the first of the run, and beyond those the first of each kernel.
const BUDGET_OF_RUN: u64 = 4 << 20;
const BUDGET_OF_KERNEL: u64 = 128 << 10;
/// A kernel's second launch is checked too, since it may read before it writes, unless the first has recorded this many
/// accesses.
const COSTLY: u64 = 2 << 20;
/// The periods are prime, so that they do not fall in step with what a program does every 10 or 100 time steps.
const PERIOD: u64 = 13;
const LATE_PERIOD: u64 = 53;
const FIRST_LATE_LAUNCH: u64 = 100;
const LEAST_ROOM: usize = 16 << 20;
const SAMPLED_TEAMS: u64 = 12;
/// A launch that is not checked for races records the writes of this many iterations at each end.
pub const EDGE: u64 = 8;

/// Which accesses to views are recorded. Those to shared memory and to exchanged blocks always are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Nothing,
    /// The writes are recorded, which is enough to find most missing fences.
    Edge,
    /// The writes are recorded, and the reads of the views that the kernel writes.
    Written,
    /// All accesses are recorded, and those to a team's variables are followed too.
    Everything,
}

#[derive(Clone, Copy)]
pub struct Plan {
    /// The launch begins with this coverage. If that is `Everything`, it changes to `after_budget` after `budget`
    /// accesses.
    pub coverage: Coverage,
    pub budget: u64,
    pub after_budget: Coverage,
    /// The bytes that records may take, before the earlier ones are forgotten.
    pub room: usize,
}

/// All teams run the same code, so at the coverage `Written` a few of them show what happens within a team.
pub fn is_sampled_team(ordinal: u64, teams: u64) -> bool {
    ordinal.is_multiple_of((teams / SAMPLED_TEAMS) | 1) || ordinal + 1 == teams
}

#[derive(Default)]
pub struct Kernel {
    launches: u64,
    is_copy_or_fill: bool,
    recorded: u64,
    /// The addresses of the blocks that the kernel wrote when it was last checked.
    pub written: Vec<usize>,
}

#[derive(Default)]
pub struct Sampling {
    pub checks_all: bool,
    /// The kernels by a hash of their functor and the stack of their launch.
    pub kernels: HashMap<u64, Kernel>,
    recorded: u64,
    pub not_fully_checked: u64,
}

impl Sampling {
    /// Plans a launch. Kokkos's own copies and fills are many and large and seldom have a race, so they get only a
    /// kernel's budget.
    pub fn begin(&mut self, kernel: u64, is_copy_or_fill: bool, bytes_of_views: usize) -> Plan {
        if self.checks_all {
            self.kernels.entry(kernel).or_default();
            return Plan {
                coverage: Coverage::Everything,
                budget: u64::MAX,
                after_budget: Coverage::Everything,
                room: usize::MAX,
            };
        }
        let kernel = self.kernels.entry(kernel).or_default();
        kernel.is_copy_or_fill = is_copy_or_fill;
        let of_run = if is_copy_or_fill { 0 } else { BUDGET_OF_RUN.saturating_sub(self.recorded) };
        let budget = of_run.max(BUDGET_OF_KERNEL.saturating_sub(kernel.recorded));
        kernel.launches += 1;
        let period = if kernel.launches < FIRST_LATE_LAUNCH { PERIOD } else { LATE_PERIOD };
        let coverage = match budget {
            1.. => Coverage::Everything,
            0 if is_copy_or_fill => Coverage::Edge,
            0 if kernel.launches % period == 1 || kernel.launches == 2 && kernel.recorded < COSTLY => {
                Coverage::Written
            }
            0 => Coverage::Edge,
        };
        let after_budget = if is_copy_or_fill { Coverage::Edge } else { Coverage::Written };
        Plan { coverage, budget, after_budget, room: LEAST_ROOM.max(bytes_of_views / 4) }
    }

    pub fn end(&mut self, kernel: u64, recorded: u64) {
        let kernel = self.kernels.entry(kernel).or_default();
        kernel.recorded += recorded;
        self.recorded += if kernel.is_copy_or_fill { 0 } else { recorded };
    }
}
