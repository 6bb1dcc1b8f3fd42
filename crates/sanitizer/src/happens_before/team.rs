//! The order among the threads and lanes of the running team.
//!
//! Between two barriers, each thread runs to its end before the next begins. Within a thread, the lanes run one after
//! another through a *phase*, which ends where they all go into a vector loop or a `single`, or leave it.

use super::Step;
use super::relation::Relation;
use crate::events::{Construct, Nest, TeamEvent};

/// The thread and the lane that take a step, and where they are in the kernel.
#[derive(Clone, Copy, Default)]
pub struct LaneContext {
    pub thread: u16,
    pub lane: u16,
    /// The outermost constructs around the lane that divide work among the threads, and among the lanes.
    pub among_threads: Option<Construct>,
    pub among_lanes: Option<Construct>,
    /// How often the lane has entered or left a construct that divides the threads.
    pub section: u32,
}

#[derive(Clone, Default)]
pub struct Lane {
    pub context: LaneContext,
    pub nests: Vec<Nest>,
    pub stack: usize,
}

#[derive(Default)]
pub struct Team {
    pub threads: usize,
    pub lanes: usize,
    /// The number of the running lane in the team.
    pub running: usize,
    /// The result of the team's latest reduction.
    pub result: Option<u64>,
    /// The first steps since the last barrier, of the running thread, and of its phase.
    pub after_barrier: Step,
    pub thread_start: Step,
    phase_start: Step,
    /// Lanes leave a TeamVectorRange without waiting for each other, so its steps are ordered only if they are before
    /// this one.
    lanes_synced: Step,
    all: Vec<Lane>,
    /// The context of each step since the last barrier.
    contexts: Vec<LaneContext>,
}

impl Team {
    pub fn new(threads: usize, lanes: usize) -> Self {
        Self { threads, lanes, all: vec![Lane::default(); (threads * lanes).max(1)], ..Self::default() }
    }

    #[inline]
    pub fn lane(&self) -> &Lane {
        &self.all[self.running]
    }

    pub fn stack_of(&self, lane: usize) -> usize {
        self.all[lane].stack
    }

    pub fn begin(&mut self, step: Step) {
        (self.running, self.after_barrier, self.thread_start, self.phase_start) = (0, step, step, step);
        self.result = None;
        self.contexts.clear();
        self.contexts.push(LaneContext::default());
    }

    pub fn take_step(&mut self) {
        self.contexts.push(self.lane().context);
    }

    /// The step after the event will be `next`.
    pub fn follow(&mut self, event: TeamEvent, next: Step) {
        match event {
            TeamEvent::Starts { thread, lane, stack } => {
                self.give_turn(thread, lane, next);
                let own = &mut self.all[self.running];
                own.context =
                    LaneContext { thread: thread as u16, lane: lane as u16, ..LaneContext::default() };
                own.stack = stack;
                own.nests.clear();
            }
            TeamEvent::Resumes { thread, lane } => self.give_turn(thread, lane, next),
            TeamEvent::Enters(nest, _) => self.change_nests(|nests| nests.push(nest)),
            TeamEvent::Leaves => self.change_nests(|nests| _ = nests.pop()),
            TeamEvent::LanesPass => {
                self.phase_start = next;
                if self.lane().context.among_lanes.is_some_and(|it| it != Construct::TeamVectorLoop) {
                    self.lanes_synced = next;
                }
            }
            TeamEvent::TeamPasses => {
                (self.after_barrier, self.thread_start, self.phase_start) = (next, next, next);
                self.contexts.clear();
            }
            TeamEvent::HasResult(value) => self.result = Some(value),
            TeamEvent::Reaches(..)
            | TeamEvent::Disagrees
            | TeamEvent::BeginsContribution(..)
            | TeamEvent::EndsContribution(_) => {}
        }
    }

    fn give_turn(&mut self, thread: usize, lane: usize, next: Step) {
        if thread != self.running / self.lanes {
            (self.thread_start, self.phase_start) = (next, next);
        }
        self.running = thread * self.lanes + lane;
    }

    fn change_nests(&mut self, change: impl FnOnce(&mut Vec<Nest>)) {
        let Lane { context, nests, .. } = &mut self.all[self.running];
        change(nests);
        let outermost =
            |divides: fn(Construct) -> bool| nests.iter().map(|it| it.construct).find(|it| divides(*it));
        let among_threads = outermost(Construct::divides_threads);
        context.section += u32::from(among_threads != context.among_threads);
        (context.among_threads, context.among_lanes) = (among_threads, outermost(Construct::divides_lanes));
    }

    pub fn context(&self, step: Step) -> Option<LaneContext> {
        self.contexts.get(step.checked_sub(self.after_barrier)? as usize).copied()
    }

    /// `earlier` must be a step of this team.
    #[inline]
    pub fn relation(&self, earlier: Step) -> Relation {
        if (self.after_barrier..self.thread_start).contains(&earlier) {
            return Relation::OtherThread;
        }
        let Some(other) = self.context(earlier).filter(|_| self.lanes > 1) else { return Relation::Ordered };
        let own = &self.lane().context;
        if other.lane == own.lane {
            Relation::Ordered
        } else if earlier < self.phase_start {
            let is_open =
                other.among_lanes == Some(Construct::TeamVectorLoop) && earlier >= self.lanes_synced;
            if is_open { Relation::OtherLane } else { Relation::Ordered }
        } else if other.among_lanes.or(own.among_lanes).is_some() {
            Relation::OtherLane
        } else {
            Relation::InStep
        }
    }
}
