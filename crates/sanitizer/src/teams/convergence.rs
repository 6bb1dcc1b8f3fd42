//! Tracks which lanes have reached each barrier, collective and nested loop of the running team.

use crate::call_site::CallSite;
use crate::events::{Construct, Nest, TeamEvent};
use crate::happens_before::team::Team;
use std::sync::Arc;

const MOST_LOOPS: usize = 4096;

/// A lane has reached a construct.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// The number of the lane in its team.
    pub lane: usize,
    pub construct: Construct,
    /// The address of the call.
    pub call: usize,
}

#[derive(Default)]
struct Arrivals {
    count: usize,
    first: Option<Arrival>,
    /// The first lane that has arrived through another call than `first`.
    other: Option<Arrival>,
}

/// A finding needs the stack of a lane that was waiting, so a divergence is reported when that lane resumes.
pub enum Divergence {
    /// Only some lanes have arrived: the first of them, their count, and the expected count.
    Partial(Arrival, usize, usize),
    /// Two lanes have waited at different calls. The call site is the first one's, once that lane has resumed.
    DifferentCalls(Arrival, Arrival, Option<Arc<CallSite>>),
    /// A construct divides work that the construct around it has divided already.
    Nested(Arrival, Construct),
}

#[derive(Default)]
pub struct Convergence {
    pub has_diverged: bool,
    of_team: Arrivals,
    of_lanes: Arrivals,
    pub unreported: Option<Divergence>,
    /// The first thread's loops over the team since the last barrier, each with its call and the number of threads that
    /// have indices.
    loops_of_first: Vec<(Construct, usize, u64)>,
    loops_of_running: Vec<usize>,
    /// A thread that has left out a loop in which it had indices, with that loop and its call.
    pub skipped: Option<(usize, Construct, usize)>,
}

impl Convergence {
    /// Follows an event before the team does. Returns whether the engine has something to report now.
    pub fn follow(&mut self, team: &Team, event: TeamEvent) -> bool {
        let mut running = team.running;
        match event {
            TeamEvent::Reaches(construct, call) => {
                let is_of_team = matches!(construct, Construct::Barrier | Construct::TeamCollective);
                let arrivals = if is_of_team { &mut self.of_team } else { &mut self.of_lanes };
                let arrival = Arrival { lane: running, construct, call };
                arrivals.count += 1;
                if arrivals.first.get_or_insert(arrival).call != call {
                    arrivals.other.get_or_insert(arrival);
                }
                return false;
            }
            TeamEvent::LanesPass => {
                self.unreported =
                    divergence_of(std::mem::take(&mut self.of_lanes), team.lanes).or(self.unreported.take())
            }
            TeamEvent::TeamPasses => {
                self.end_loops(team);
                self.unreported = divergence_of(std::mem::take(&mut self.of_team), team.threads * team.lanes);
            }
            TeamEvent::Starts { thread, lane, .. } | TeamEvent::Resumes { thread, lane } => {
                if thread != running / team.lanes {
                    self.end_thread(team);
                }
                running = thread * team.lanes + lane;
            }
            TeamEvent::Enters(nest, call) => self.enter(team, nest, call),
            _ => return false,
        }
        match (&self.unreported, event) {
            (None, _) | (_, TeamEvent::LanesPass | TeamEvent::TeamPasses) => false,
            (Some(Divergence::DifferentCalls(_, waiter, Some(_))), _) => waiter.lane == running,
            (
                Some(
                    Divergence::Partial(waiter, ..)
                    | Divergence::DifferentCalls(waiter, ..)
                    | Divergence::Nested(waiter, _),
                ),
                _,
            ) => waiter.lane == running,
        }
    }

    fn enter(&mut self, team: &Team, nest: Nest, call: usize) {
        let Nest { construct, length, .. } = nest;
        let splits_again = |outer: &&Nest| {
            let threads =
                team.threads > 1 && outer.construct.divides_threads() && construct.divides_threads();
            let lanes = team.lanes > 1 && outer.construct.divides_lanes() && construct.divides_lanes();
            let loses_work = match (outer.construct.is_single(), construct.is_single()) {
                (true, true) => false,
                (false, true) => outer.length > 1,
                (true, false) => length > 1,
                (false, false) => length > 1 || outer.length > 1,
            };
            (threads || lanes) && loses_work
        };
        if let Some(outer) = team.lane().nests.iter().find(splits_again) {
            self.unreported =
                Some(Divergence::Nested(Arrival { lane: team.running, construct, call }, outer.construct));
        }
        if !construct.is_single() && construct.divides_threads() && team.running.is_multiple_of(team.lanes) {
            let threads = if construct.divides_lanes() { length.div_ceil(team.lanes as u64) } else { length };
            if team.running == 0 && self.loops_of_first.len() < MOST_LOOPS {
                self.loops_of_first.push((construct, call, threads));
            } else if threads > (team.running / team.lanes) as u64 && self.loops_of_running.len() < MOST_LOOPS
            {
                self.loops_of_running.push(call);
            }
        }
    }

    fn end_thread(&mut self, team: &Team) {
        let (thread, done) = (team.running / team.lanes, &self.loops_of_running);
        let mut needed = self.loops_of_first.iter().filter(|(.., threads)| *threads > thread as u64);
        if thread > 0 && done.len() < needed.clone().count() {
            let skipped = needed.clone().find(|(_, call, _)| !done.contains(call)).or(needed.next_back());
            self.skipped = self.skipped.or(skipped.map(|&(construct, call, _)| (thread, construct, call)));
        }
        self.loops_of_running.clear();
    }

    pub fn end_loops(&mut self, team: &Team) {
        self.end_thread(team);
        self.loops_of_first.clear();
    }
}

fn divergence_of(Arrivals { count, first, other }: Arrivals, expected: usize) -> Option<Divergence> {
    // A `single` needs no lane but the first.
    let first = first.filter(|it| !it.construct.is_single())?;
    if count < expected {
        Some(Divergence::Partial(first, count, expected))
    } else {
        Some(Divergence::DifferentCalls(first, other?, None))
    }
}
