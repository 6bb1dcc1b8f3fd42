//! Each lane's part of the sum of a kernel over teams.

use crate::events::TeamEvent;
use crate::happens_before::team::Team;

/// One lane's part of the kernel's reduction.
#[derive(Clone, Copy, Default)]
pub struct Part {
    pub address: usize,
    pub identity: u64,
    /// The instruction that has last written it, unless that was in a nested loop or a `single`.
    pub write: Option<usize>,
}

#[derive(Default)]
pub struct Parts {
    pub all: Vec<Part>,
    /// The first thread's value, and how many threads have contributed just that.
    pub common: (u64, usize),
}

/// The instruction, and whether what it has added is the team's result itself.
pub struct Repeat(pub usize, pub bool);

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
                if value != self.common.0 || value == part.identity {
                    return None;
                }
                let (write, result) = (part.write?, team.result?);
                self.common.1 += 1;
                return (self.common.1 == team.threads && team.threads > 1)
                    .then_some(Repeat(write, value == result));
            }
            _ => {}
        }
        None
    }
}
