//! How closely each launch is looked at. It goes by counts alone, so a run finds the same each time.

use hashbrown::HashMap;

/// So many accesses are all recorded: the first of the run, and beyond those the first of each kernel.
const BUDGET_OF_RUN: u64 = 4 << 20;
const BUDGET_OF_KERNEL: u64 = 128 << 10;
/// A second launch is checked too, since it may read before it writes, unless the first has cost this much.
const COSTLY: u64 = 2 << 20;
/// These are prime, so that they do not keep time with what a program does every so many steps.
const PERIOD: u64 = 13;
const LATE_PERIOD: u64 = 53;
const FIRST_LATE_LAUNCH: u64 = 100;
const LEAST_ROOM: usize = 16 << 20;
const SAMPLED_TEAMS: u64 = 12;
/// A launch that is not checked for races records the writes of so many iterations at each end.
pub const EDGE: u64 = 8;

/// Which accesses to views are recorded, beside those to shared and to exchanged ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Nothing,
    /// The writes, for a missing fence.
    Edge,
    /// The writes, and the reads of the views that the kernel writes.
    Written,
    /// All, and those to the variables of a team.
    Everything,
}

#[derive(Clone, Copy)]
pub struct Plan {
    /// The depth at which a launch begins, for how many accesses that may be `Everything`, and the one after.
    pub coverage: Coverage,
    pub budget: u64,
    pub after_budget: Coverage,
    /// The bytes that marks may take. Then the earlier ones are forgotten.
    pub room: usize,
}

/// All teams run the same code, so at the depth `Written` a few show what happens within one.
pub fn is_sampled_team(ordinal: u64, teams: u64) -> bool {
    ordinal.is_multiple_of((teams / SAMPLED_TEAMS) | 1) || ordinal + 1 == teams
}

#[derive(Default)]
pub struct Kernel {
    launches: u64,
    is_copy_or_fill: bool,
    recorded: u64,
    /// The addresses of the blocks that it wrote when it was last checked.
    pub written: Vec<usize>,
}

#[derive(Default)]
pub struct Sampling {
    pub checks_all: bool,
    /// By their functor and the stack of their launch.
    pub kernels: HashMap<u64, Kernel>,
    recorded: u64,
    pub not_fully_checked: u64,
}

impl Sampling {
    /// The kernels by which Kokkos copies and fills views are many and large, and seldom have a race.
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
