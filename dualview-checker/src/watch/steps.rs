//! How many instructions may run one at a time. That keeps exact track within a zone, at some
//! microseconds each. The budgets count and do not time, so that a run's findings repeat.

/// It starts full, and never holds more.
#[derive(Clone, Copy)]
pub struct Budget {
    left: u32,
    most: u32,
    refill: u32,
}

impl Budget {
    /// Correct programs overwrite stale sides all the time. This follows a small view exactly.
    const WRITES_OF_A_VIEW: Self = Self::new(1024, 8);
    /// Correct programs seldom read beside stale words, and one of those may be all that a bug leaves.
    const READS_OF_A_VIEW: Self = Self::new(16_384, 16);
    const WRITES_OF_THE_PROCESS: Self = Self::new(8192, 1);
    const READS_OF_THE_PROCESS: Self = Self::new(65_536, 2);

    const fn new(most: u32, refill: u32) -> Self {
        Self { left: most, most, refill }
    }

    pub fn refill(&mut self) {
        self.left = self.most.min(self.left + self.refill);
    }

    /// Takes a step from both, if both have one.
    pub fn spend(&mut self, other: &mut Self) -> bool {
        let left = self.left.checked_sub(1).zip(other.left.checked_sub(1));
        left.map(|left| (self.left, other.left) = left).is_some()
    }
}

/// For reads, and for writes.
pub struct Steps(pub [Budget; 2]);

impl Steps {
    pub const OF_A_VIEW: Self = Self([Budget::READS_OF_A_VIEW, Budget::WRITES_OF_A_VIEW]);

    pub fn refill(&mut self) {
        self.0.iter_mut().for_each(Budget::refill);
    }
}

/// Those of the process.
impl Default for Steps {
    fn default() -> Self {
        Self([Budget::READS_OF_THE_PROCESS, Budget::WRITES_OF_THE_PROCESS])
    }
}
