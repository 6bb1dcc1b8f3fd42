//! Each lane's part of the sum of a kernel over teams.

use crate::events::TeamEvent;
use crate::happens_before::team::Team;

/// One lane's part of the kernel's reduction.
#[derive(Clone, Copy, Default)]
pub struct Contribution {
    pub address: usize,
    pub identity: u64,
    /// The instruction that has last written it, unless that was in a nested loop or a `single`.
    pub write: Option<usize>,
}

#[derive(Default)]
pub struct Contributions {
    pub all: Vec<Contribution>,
    /// The first thread's value, and how many threads have contributed just that.
    pub common: (u64, usize),
}

/// The instruction, and whether what it has added is the team's result itself.
pub struct RepeatedContribution(pub usize, pub bool);

impl Contributions {
    /// Returns whether a finding may come to name this write.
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
