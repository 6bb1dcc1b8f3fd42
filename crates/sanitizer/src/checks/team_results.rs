//! Every thread has the result of a reduction over its team, and each adds it to the kernel's own reduction.

use crate::engine::Engine;
use crate::order::running::Running;
use crate::order::team::{Team, TeamEvent};
use crate::origin::NO_ORIGIN;
use crate::reports::Key;
use kokkoscope_findings::{Finding, Severity, Subject};

/// One lane's part of the kernel's reduction.
#[derive(Clone, Copy, Default)]
struct Part {
    address: usize,
    identity: u64,
    /// The instruction that has last written it, unless that was in a nested loop or a `single`.
    write: Option<usize>,
}

#[derive(Default)]
pub struct Parts {
    all: Vec<Part>,
    /// The first thread's value, and how many threads have contributed just that.
    common: (u64, usize),
}

/// The instruction, and whether what it has added is the team's result itself.
pub struct Repeat(usize, bool);

impl Parts {
    /// Returns whether a finding may come to name this write.
    #[inline]
    pub fn write(&mut self, team: &Team, address: usize, code: usize) -> bool {
        let Some(part) = self.all.get_mut(team.running).filter(|it| it.address == address) else {
            return false;
        };
        part.write = team.lane().nests.is_empty().then_some(code);
        part.write.is_some()
    }

    pub fn follow(&mut self, team: &Team, event: TeamEvent) -> Option<Repeat> {
        match event {
            TeamEvent::BeginsPart(address, identity) => {
                self.all.resize(team.threads * team.lanes, Part::default());
                self.all[team.running] = Part { address, identity, write: None };
            }
            TeamEvent::EndsPart(value) if team.running.is_multiple_of(team.lanes) => {
                let part = self.all.get(team.running)?;
                if team.running == 0 {
                    self.common = (value, 0);
                }
                let (write, result) =
                    (part.write.filter(|_| value == self.common.0 && value != part.identity)?, team.result?);
                self.common.1 += 1;
                return (self.common.1 == team.threads && team.threads > 1)
                    .then_some(Repeat(write, value == result));
            }
            _ => {}
        }
        None
    }
}

impl Engine {
    /// Unless it is the team's result itself, the threads may have the same part by chance.
    pub(crate) fn report_repeated_part(&mut self, running: &Running, Repeat(code, is_result): Repeat) {
        let key = Key("repeated part", running.kernel ^ code as u64, None, NO_ORIGIN);
        let Some(write) = running.known.get(&code).filter(|_| !self.reports.count(&key)) else { return };
        self.reports.add(key, || {
            let what = if is_result {
                "the result of their nested reduction"
            } else {
                "one value, after a nested reduction"
            };
            let threads = running.threads();
            let message = format!(
                "all {threads} threads of a team contributed {what}, \
                 so the kernel's sum has it {threads} times"
            );
            let fix = "to contribute it once for the team, put it in single(PerTeam(team), ...)".into();
            let (severity, place) =
                (if is_result { Severity::Error } else { Severity::Warning }, write.location(&running.site));
            let label = place.kernel.clone().unwrap_or("[unnamed]".into());
            let finding = Finding::new("missing-single", severity, label, message, fix, vec![place]);
            Some((Finding { subject: Subject::Kernel, ..finding }, Vec::new()))
        });
    }
}
