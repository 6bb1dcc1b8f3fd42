//! How many instructions may be single-stepped.
//!
//! Single steps keep exact track of the stale words within a page group, at some microseconds each. When a budget is
//! spent, only the first read of each group is judged, and a write makes the group's stale words be forgotten.
//! The budgets count and do not time, so that a run's findings repeat.

/// A token bucket, which starts full.
#[derive(Clone, Copy)]
struct Bucket {
    left: u32,
    capacity: u32,
    refill: u32,
}

impl Bucket {
    /// Correct programs overwrite stale sides all the time. This many steps follow a small view exactly.
    const WRITES_OF_A_VIEW: Self = Self::new(1024, 8);
    /// Correct programs seldom read beside stale words, and one such read may be all that a bug leaves.
    const READS_OF_A_VIEW: Self = Self::new(16_384, 16);
    const WRITES_OF_THE_PROCESS: Self = Self::new(8192, 1);
    const READS_OF_THE_PROCESS: Self = Self::new(65_536, 2);

    const fn new(capacity: u32, refill: u32) -> Self {
        Self { left: capacity, capacity, refill }
    }
}

pub struct StepBudget {
    reads: Bucket,
    writes: Bucket,
}

impl StepBudget {
    pub const OF_A_VIEW: Self = Self { reads: Bucket::READS_OF_A_VIEW, writes: Bucket::WRITES_OF_A_VIEW };

    pub fn refill(&mut self) {
        for bucket in [&mut self.reads, &mut self.writes] {
            bucket.left = bucket.capacity.min(bucket.left + bucket.refill);
        }
    }

    /// Takes one step from both budgets and returns true, if both have one.
    pub fn spend(&mut self, other: &mut Self, is_write: bool) -> bool {
        let [own, other] = [self, other].map(|it| if is_write { &mut it.writes } else { &mut it.reads });
        if own.left == 0 || other.left == 0 {
            return false;
        }
        (own.left, other.left) = (own.left - 1, other.left - 1);
        true
    }
}

/// The default is the budget of the whole process.
impl Default for StepBudget {
    fn default() -> Self {
        Self { reads: Bucket::READS_OF_THE_PROCESS, writes: Bucket::WRITES_OF_THE_PROCESS }
    }
}
