//! What a thread did when, kept until the GPU's records of that time have come. The GPU's idle time is then
//! explained from it.

use crate::row::Row;
use hashbrown::HashMap;

/// After a launch, this many intervals keep their order. The GPU is mostly idle by then, so later ones are
/// summed by row, once there are `FOLDED_AT` in all.
const KEPT_IN_ORDER: usize = 64;
const FOLDED_AT: usize = 256;
/// The older half of the intervals is dropped when there are this many.
const MAX_INTERVALS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum HostState {
    HostCode,
    Launch,
    /// The host launches a kernel and then waits for its result.
    Reduction,
    Fence,
    Copy,
    Mpi,
    Allocation,
    Unknown,
}

/// An interval starts where the one before it ends.
#[derive(Clone, Copy)]
pub struct Interval {
    pub end: u64,
    pub row: Row,
    pub host_state: HostState,
}

impl Interval {
    pub fn unknown(end: u64) -> Self {
        Self { end, row: Row::Gap(0), host_state: HostState::Unknown }
    }
}

#[derive(Clone)]
pub struct HostTrace {
    intervals: Vec<Interval>,
    /// When the driver's allocations begin (true) and end within the running interval.
    allocations: Vec<(u64, bool)>,
    /// How many intervals there were at the latest launch, and how many lead to the next fold.
    at_launch: usize,
    fold_at: usize,
}

impl HostTrace {
    pub fn starting(now: u64) -> Box<Self> {
        Box::new(Self {
            intervals: vec![Interval::unknown(now)],
            allocations: Vec::new(),
            at_launch: 0,
            fold_at: FOLDED_AT,
        })
    }

    #[inline]
    pub fn launching(&mut self) {
        self.at_launch = self.intervals.len();
        self.fold_at = self.at_launch + FOLDED_AT;
    }

    pub fn allocating(&mut self, begins: bool, now: u64) {
        if self.allocations.len() < MAX_INTERVALS {
            self.allocations.push((now, begins));
        }
    }

    #[inline(never)]
    pub fn add(&mut self, interval: Interval) {
        let part = |(end, begins)| Interval {
            end,
            host_state: if begins { interval.host_state } else { HostState::Allocation },
            ..interval
        };
        self.intervals.extend(self.allocations.drain(..).map(part));
        self.intervals.push(interval);
        if self.intervals.len() >= self.fold_at.min(MAX_INTERVALS) {
            self.fold();
        }
    }

    #[cold]
    fn fold(&mut self) {
        if self.intervals.len() >= MAX_INTERVALS {
            self.intervals.drain(..MAX_INTERVALS / 2);
            self.intervals[0].host_state = HostState::Unknown;
            self.launching();
            return;
        }
        let later = self.intervals.split_off(self.at_launch + KEPT_IN_ORDER);
        let start = self.intervals.last().map_or(0, |it| it.end);
        let (mut lengths, mut end) = (HashMap::<_, u64>::new(), start);
        for interval in later {
            *lengths.entry((interval.row, interval.host_state)).or_default() +=
                interval.end.saturating_sub(end);
            end = end.max(interval.end);
        }
        end = start;
        for ((row, host_state), length) in lengths {
            end += length;
            self.intervals.push(Interval { end, row, host_state });
        }
        self.fold_at = self.intervals.len() + FOLDED_AT.max(self.intervals.len() - self.at_launch);
    }

    /// Takes the intervals that have ended since the last call.
    pub fn take(&mut self) -> Vec<Interval> {
        (self.at_launch, self.fold_at) = (0, FOLDED_AT);
        // The list keeps its capacity, since growing again would cost the launching thread page faults.
        Vec::from_iter(self.intervals.drain(..))
    }
}
