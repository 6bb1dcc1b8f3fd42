//! A barrier, a collective or a nested loop that only some threads or lanes reach.

use crate::engine::{Engine, Running, Thread};
use crate::events::Construct;
use crate::reports::{Draft, Key, line_of};
use crate::shadow::origin::NO_ORIGIN;
use crate::teams::convergence::{Arrival, Due};
use kokkoscope_findings::{Finding, Location, Severity, Subject};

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
        let who = |lane: usize| {
            if is_of_team {
                format!("thread {}", lane / team.lanes)
            } else {
                format!("lane {}", lane % team.lanes)
            }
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
                let some = if !is_of_team {
                    format!("{count} of the {expected} vector lanes of a thread of {of_team}")
                } else if count.is_multiple_of(team.lanes) {
                    format!("{} of the {} threads of {of_team}", count / team.lanes, team.threads)
                } else {
                    format!("{count} of the {expected} vector lanes of {of_team}")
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
        if let Some(instruction) = running.known.get(&call)
            && !self.reports.count(&key)
        {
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
