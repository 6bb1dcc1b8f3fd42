//! What a thread did when, kept until the GPU's records of that time have come.

use crate::row::Place;
use hashbrown::HashMap;

/// After a launch, this many stretches keep their order. The GPU is mostly idle by then, so the rest are summed.
const KEPT_IN_ORDER: usize = 64;
const FOLDED_AT: usize = 256;
/// The older half is forgotten when there are more.
const MAX_STRETCHES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doing {
    HostCode,
    Launch,
    /// A launch that then waits for its result.
    Reduction,
    Fence,
    Copy,
    Mpi,
    Allocation,
    Unknown,
}

/// It starts where the one before it ends.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub end: u64,
    pub place: Place,
    pub doing: Doing,
}

impl Stretch {
    pub fn unknown(end: u64) -> Self {
        Self { end, place: Place::Gap(0), doing: Doing::Unknown }
    }
}

#[derive(Clone)]
pub struct Trail {
    stretches: Vec<Stretch>,
    /// Where allocations begin (true) and end within the stretch that is running.
    allocations: Vec<(u64, bool)>,
    /// How many stretches there were at the latest launch, and how many lead to the next fold.
    at_launch: usize,
    fold_at: usize,
}

impl Trail {
    pub fn starting(now: u64) -> Box<Self> {
        Box::new(Self {
            stretches: vec![Stretch::unknown(now)],
            allocations: Vec::new(),
            at_launch: 0,
            fold_at: FOLDED_AT,
        })
    }

    #[inline]
    pub fn launching(&mut self) {
        self.at_launch = self.stretches.len();
        self.fold_at = self.at_launch + FOLDED_AT;
    }

    pub fn allocating(&mut self, begins: bool, now: u64) {
        if self.allocations.len() < MAX_STRETCHES {
            self.allocations.push((now, begins));
        }
    }

    #[inline(never)]
    pub fn add(&mut self, stretch: Stretch) {
        let part = |(end, begins)| Stretch {
            end,
            doing: if begins { stretch.doing } else { Doing::Allocation },
            ..stretch
        };
        self.stretches.extend(self.allocations.drain(..).map(part));
        self.stretches.push(stretch);
        if self.stretches.len() >= self.fold_at.min(MAX_STRETCHES) {
            self.fold();
        }
    }

    #[cold]
    fn fold(&mut self) {
        if self.stretches.len() >= MAX_STRETCHES {
            self.stretches.drain(..MAX_STRETCHES / 2);
            self.stretches[0].doing = Doing::Unknown;
            return self.launching();
        }
        let later = self.stretches.split_off(self.at_launch + KEPT_IN_ORDER);
        let start = self.stretches.last().map_or(0, |it| it.end);
        let (mut lengths, mut end) = (HashMap::<_, u64>::new(), start);
        for stretch in later {
            *lengths.entry((stretch.place, stretch.doing)).or_default() += stretch.end.saturating_sub(end);
            end = end.max(stretch.end);
        }
        end = start;
        for ((place, doing), length) in lengths {
            end += length;
            self.stretches.push(Stretch { end, place, doing });
        }
        self.fold_at = self.stretches.len() + FOLDED_AT.max(self.stretches.len() - self.at_launch);
    }

    /// The stretches that have ended since the last call.
    pub fn take(&mut self) -> Vec<Stretch> {
        (self.at_launch, self.fold_at) = (0, FOLDED_AT);
        // The room stays, since growing again would cost the launching thread page faults.
        Vec::from_iter(self.stretches.drain(..))
    }
}
