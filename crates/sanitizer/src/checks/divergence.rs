//! A barrier, a collective or a nested loop that only some threads or lanes reach.

use crate::engine::Engine;
use crate::order::running::Running;
use crate::order::team::{Construct, Nest, Team, TeamEvent};
use crate::origin::NO_ORIGIN;
use crate::reports::{Draft, Key, line_of};
use crate::site::Site;
use crate::thread::Thread;
use kokkoscope_findings::{Finding, Location, Severity, Subject};
use std::sync::Arc;

const MOST_LOOPS: usize = 4096;

/// A lane by its number in the team, the construct that it has reached, and the address of the call.
#[derive(Clone, Copy)]
struct Arrival(usize, Construct, usize);

#[derive(Default)]
struct Gathering {
    count: usize,
    first: Option<Arrival>,
    /// The first that has come by another call.
    other: Option<Arrival>,
}

/// A finding needs the stack of a lane that was waiting, so it is due when that resumes.
enum Due {
    /// So many of so many have come.
    Absent(Arrival, usize, usize),
    Apart(Arrival, Arrival, Option<Arc<Site>>),
    Nested(Arrival, Construct),
}

#[derive(Default)]
pub struct Attendance {
    pub has_diverged: bool,
    of_team: Gathering,
    of_lanes: Gathering,
    due: Option<Due>,
    /// The loops over the team since its last barrier, each with the address of its call and the threads that it needs.
    loops_of_first: Vec<(Construct, usize, u64)>,
    loops_of_running: Vec<usize>,
    /// A thread has left out a loop in which it had indices.
    skipped: Option<Arrival>,
}

impl Attendance {
    /// Call it before the team follows the event. Returns whether the engine has something to report.
    pub fn follow(&mut self, team: &Team, event: TeamEvent) -> bool {
        let mut running = team.running;
        match event {
            TeamEvent::Reaches(construct, call) => {
                let is_of_team = matches!(construct, Construct::Barrier | Construct::TeamCollective);
                let gathering = if is_of_team { &mut self.of_team } else { &mut self.of_lanes };
                let arrival = Arrival(running, construct, call);
                gathering.count += 1;
                if gathering.first.get_or_insert(arrival).2 != call {
                    gathering.other.get_or_insert(arrival);
                }
                return false;
            }
            TeamEvent::LanesPass => {
                self.due = due(std::mem::take(&mut self.of_lanes), team.lanes).or(self.due.take())
            }
            TeamEvent::TeamPasses => {
                self.end_loops(team);
                self.due = due(std::mem::take(&mut self.of_team), team.threads * team.lanes);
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
        match (&self.due, event) {
            (None, _) | (_, TeamEvent::LanesPass | TeamEvent::TeamPasses) => false,
            (Some(Due::Apart(_, waiter, Some(_))), _) => waiter.0 == running,
            (Some(Due::Absent(waiter, ..) | Due::Apart(waiter, ..) | Due::Nested(waiter, _)), _) => {
                waiter.0 == running
            }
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
            self.due = Some(Due::Nested(Arrival(team.running, construct, call), outer.construct));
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
            self.skipped =
                self.skipped.or(skipped.map(|&(construct, call, _)| Arrival(thread, construct, call)));
        }
        self.loops_of_running.clear();
    }

    fn end_loops(&mut self, team: &Team) {
        self.end_thread(team);
        self.loops_of_first.clear();
    }
}

fn due(Gathering { count, first, other }: Gathering, expected: usize) -> Option<Due> {
    // A `single` needs no lane but the first.
    let first = first.filter(|it| !it.1.is_single())?;
    if count < expected {
        Some(Due::Absent(first, count, expected))
    } else {
        Some(Due::Apart(first, other?, None))
    }
}

impl Engine {
    pub(crate) fn report_divergence(&mut self, thread: &Thread, running: &mut Running) {
        let (Some(due), Some(team)) = (running.attendance.due.take(), &running.recorder.schedule.team) else {
            return;
        };
        let (check, first, second) = match &due {
            Due::Absent(first, ..) => ("absent", first, 0),
            Due::Apart(first, second, _) => ("apart", first, second.2),
            Due::Nested(first, _) => ("nested", first, 0),
        };
        let key = Key(check, running.kernel ^ (first.2 ^ second.rotate_left(32)) as u64, None, NO_ORIGIN);
        running.attendance.has_diverged = true;
        if self.reports.count(&key) {
            return;
        }
        let (site, name) = (self.here(thread), first.1.name());
        let of_team = running.recorder.schedule.name_of_iteration(running.recorder.schedule.step);
        let is_of_team = matches!(first.1, Construct::Barrier | Construct::TeamCollective);
        let who = |lane: usize| match is_of_team {
            true => format!("thread {}", lane / team.lanes),
            false => format!("lane {}", lane % team.lanes),
        };
        let all = if is_of_team { "every thread of the team" } else { "every vector lane" };
        let fix = format!(
            "move it out of the condition, loop or single(), and above any return, so that {all} reaches it"
        );
        match due {
            Due::Apart(first, second, None) => {
                running.attendance.due = Some(Due::Apart(first, second, Some(site)))
            }
            Due::Apart(first, second, Some(earlier)) => self.reports.add(key, || {
                let places = vec![earlier.location("reached"), site.location("reached")];
                let message = format!(
                    "{} of {of_team} waited at one {} and {} at another place, which can hang a GPU",
                    who(first.0),
                    first.1.name(),
                    who(second.0)
                );
                // The compiler may have made two calls of one.
                (line_of(&places[0]) != line_of(&places[1])).then(|| draft(running, message, fix, places))
            }),
            Due::Absent(_, count, expected) => self.reports.add(key, || {
                let some = match is_of_team && count.is_multiple_of(team.lanes) {
                    true => format!("{} of the {} threads of {of_team}", count / team.lanes, team.threads),
                    false if is_of_team => format!("{count} of the {expected} vector lanes of {of_team}"),
                    false => format!("{count} of the {expected} vector lanes of a thread of {of_team}"),
                };
                let message =
                    format!("only {some} reached this {name}, which can hang a GPU or give a wrong result");
                Some(draft(running, message, fix, vec![site.location("reached")]))
            }),
            Due::Nested(Arrival(_, inner, _), outer) => self.reports.add(key, || {
                let message = format!(
                    "this {name} is inside a {}, so a GPU does only a part of its work",
                    outer.name()
                );
                let fix = format!(
                    "move it out, or use a plain {} in its place",
                    if inner.is_single() { "condition" } else { "loop" }
                );
                Some(draft(running, message, fix, vec![site.location("reached")]))
            }),
        }
    }

    /// The team has ended.
    pub(crate) fn check_team_loops(&mut self, running: &mut Running) {
        let Some(team) = &running.recorder.schedule.team else { return };
        running.attendance.end_loops(team);
        let Some(Arrival(thread, construct, call)) = running.attendance.skipped.take() else { return };
        let key = Key("skipped", running.kernel ^ call as u64, None, NO_ORIGIN);
        if let Some(instruction) = running.known.get(&call).filter(|_| !self.reports.count(&key)) {
            let team = running.recorder.schedule.name_of_iteration(running.recorder.schedule.step);
            let message = format!(
                "thread {thread} of {team} did not reach this {}, so its indices were left out",
                construct.name()
            );
            let fix = "let every thread of the team reach it, or use a plain loop in its place".into();
            self.reports.add(key, || {
                Some(draft(running, message, fix, vec![instruction.site(&running.site).location("reached")]))
            });
        }
    }
}

/// Once a team has fallen out of step, its later barriers do not match either.
fn draft(running: &Running, message: String, fix: String, places: Vec<Location>) -> Draft {
    let label = places[0].kernel.clone().unwrap_or("[unnamed]".into());
    let finding = Finding::new("divergent-barrier", Severity::Error, label, message, fix, places);
    (Finding { subject: Subject::Kernel, ..finding }, vec![format!("divergence {}", running.kernel)])
}
