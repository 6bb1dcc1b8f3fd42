//! Finds a value that all threads of a team contribute to the kernel's sum, where one thread should.

use crate::events::TeamEvent;
use crate::happens_before::team::Team;

/// One lane's contribution to the kernel's reduction.
#[derive(Clone, Copy, Default)]
pub struct Contribution {
    pub address: usize,
    pub identity: u64,
    /// The instruction that has last written the value, unless that was in a nested loop or a `single`.
    pub write: Option<usize>,
}

#[derive(Default)]
pub struct Contributions {
    pub all: Vec<Contribution>,
    /// The first thread's value, and how many threads have contributed the same.
    pub common: (u64, usize),
}

/// The instruction that has added the value, and whether the value is the result of the team's reduction.
pub struct RepeatedContribution(pub usize, pub bool);

impl Contributions {
    /// Notes a write to a lane's stack, and returns whether a finding may later name its instruction.
    #[inline]
    pub fn write(&mut self, team: &Team, address: usize, code: usize) -> bool {
        let Some(contribution) = self.all.get_mut(team.running).filter(|it| it.address == address) else {
            return false;
        };
        contribution.write = team.lane().nests.is_empty().then_some(code);
        contribution.write.is_some()
    }

    pub fn follow(&mut self, team: &Team, event: TeamEvent) -> Option<RepeatedContribution> {
        match event {
            TeamEvent::BeginsContribution(address, identity) => {
                self.all.resize(team.threads * team.lanes, Contribution::default());
                self.all[team.running] = Contribution { address, identity, write: None };
            }
            TeamEvent::EndsContribution(value) if team.running.is_multiple_of(team.lanes) => {
                let contribution = self.all.get(team.running)?;
                if team.running == 0 {
                    self.common = (value, 0);
                }
                if value != self.common.0 || value == contribution.identity {
                    return None;
                }
                let (write, result) = (contribution.write?, team.result?);
                self.common.1 += 1;
                return (self.common.1 == team.threads && team.threads > 1)
                    .then_some(RepeatedContribution(write, value == result));
            }
            _ => {}
        }
        None
    }
}
