//! `divergent-barrier`: only some threads or lanes reach a barrier, a collective or a nested loop.

use crate::engine::{Engine, RunningLaunch, Thread};
use crate::events::Construct;
use crate::reports::{Draft, Key, line_of};
use crate::shadow::origin::NO_ORIGIN;
use crate::teams::convergence::{Arrival, Divergence};
use kokkoscope_findings::{Finding, Location, Severity, Subject};

impl Engine {
    pub(crate) fn report_divergence(&mut self, thread: &Thread, running: &mut RunningLaunch) {
        let (Some(divergence), Some(team)) =
            (running.convergence.unreported.take(), &running.recorder.schedule.team)
        else {
            return;
        };
        let (check, first, second) = match &divergence {
            Divergence::Partial(first, ..) => ("absent", first, 0),
            Divergence::DifferentCalls(first, second, _) => ("apart", first, second.call),
            Divergence::Nested(first, _) => ("nested", first, 0),
        };
        let key =
            Key::new(check, running.kernel ^ (first.call ^ second.rotate_left(32)) as u64, None, NO_ORIGIN);
        running.convergence.has_diverged = true;
        if self.reports.count(&key) {
            return;
        }
        let (site, name) = (self.call_site(thread), first.construct.name());
        let of_team = running.recorder.schedule.name_of_iteration(running.recorder.schedule.step);
        let is_of_team = matches!(first.construct, Construct::Barrier | Construct::TeamCollective);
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
        match divergence {
            Divergence::DifferentCalls(first, second, None) => {
                running.convergence.unreported = Some(Divergence::DifferentCalls(first, second, Some(site)))
            }
            Divergence::DifferentCalls(first, second, Some(earlier)) => self.reports.add(key, || {
                let locations = vec![earlier.location("reached"), site.location("reached")];
                let message = format!(
                    "{} of {of_team} waited at one {} and {} at another place, which can hang a GPU",
                    who(first.lane),
                    first.construct.name(),
                    who(second.lane)
                );
                // The compiler may have duplicated one call, so two calls on one line are no finding.
                (line_of(&locations[0]) != line_of(&locations[1]))
                    .then(|| draft(running, message, fix, locations))
            }),
            Divergence::Partial(_, count, expected) => self.reports.add(key, || {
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
            Divergence::Nested(Arrival { construct: inner, .. }, outer) => self.reports.add(key, || {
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

    /// Checks, at the end of a team, that each thread has reached the nested loops in which it had indices.
    pub(crate) fn check_team_loops(&mut self, running: &mut RunningLaunch) {
        let Some(team) = &running.recorder.schedule.team else { return };
        running.convergence.end_loops(team);
        let Some((thread, construct, call)) = running.convergence.skipped.take() else { return };
        let key = Key::new("skipped", running.kernel ^ call as u64, None, NO_ORIGIN);
        if let Some(instruction) = running.instructions.get(&call)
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

/// Once a team has diverged, its later barriers do not match either, so all findings of a kernel share a cause key.
fn draft(running: &RunningLaunch, message: String, fix: String, locations: Vec<Location>) -> Draft {
    let label = locations[0].kernel.clone().unwrap_or("[unnamed]".into());
    let finding = Finding::new("divergent-barrier", Severity::Error, label, message, fix, locations);
    (Finding { subject: Subject::Kernel, ..finding }, vec![format!("divergence {}", running.kernel)])
}
