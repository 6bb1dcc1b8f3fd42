//! A `single` sets a local variable, and the other threads or lanes then read their own copies, which it has not set.
//!
//! The first lane runs first. Where another reads the same place of its stack with the same instruction, it is the
//! same variable.

use super::missed_write::{MissedWrite, Use};
use crate::events::{Construct, Peek, TeamEvent};
use crate::happens_before::team::Team;
use hashbrown::HashMap;
use std::ops::Range;

#[derive(Clone, Copy)]
struct Write {
    code: usize,
    single: Construct,
    bytes: usize,
    /// At the end of the `single`.
    value: Option<u64>,
}

#[derive(Default)]
pub struct SingleWrites {
    /// By the lane and the depth in its stack.
    writes: HashMap<(usize, usize), Write>,
    has_open_writes: bool,
    /// What a first lane has read of those, by the instruction and the depth, with its thread.
    reads: HashMap<(usize, usize), (Write, usize)>,
    /// A read that is harmless if a broadcast or a reduction follows, or an update of the variable at this depth.
    suspect: Option<(usize, MissedWrite)>,
}

impl SingleWrites {
    /// Returns whether a finding may come to name it.
    pub fn write(&mut self, team: &Team, depth: usize, bytes: usize, code: usize) -> bool {
        self.suspect.take_if(|(it, _)| *it == depth);
        let single = team.lane().nests.iter().map(|it| it.construct).find(|it| it.is_single());
        match single {
            Some(single) => {
                _ = self.writes.insert((team.running, depth), Write { code, single, bytes, value: None })
            }
            None if self.writes.is_empty() => {}
            None => _ = self.writes.remove(&(team.running, depth)),
        }
        self.has_open_writes |= single.is_some();
        single.is_some()
    }

    /// As [`Self::write`].
    pub fn read(&mut self, team: &Team, bytes: Range<usize>, code: usize, peek: Peek) -> bool {
        let (lane, thread) = (team.lane(), team.running / team.lanes);
        if self.writes.len() + self.reads.len() == 0 || lane.nests.iter().any(|it| it.construct.is_single()) {
            return false;
        }
        let depth = lane.stack - bytes.start;
        let has_value = |write: &Write| write.value == Some(peek(bytes.start..bytes.start + write.bytes));
        if let Some(write) = self.writes.get(&(team.running, depth)) {
            return has_value(write) && self.reads.insert((code, depth), (*write, thread)).is_none();
        }
        let is_for_this =
            |(write, writer): &&(Write, usize)| write.single == Construct::SinglePerTeam || *writer == thread;
        if let Some((write, _)) =
            self.reads.get(&(code, depth)).filter(is_for_this).filter(|it| !has_value(&it.0))
        {
            let is_in_loop = lane.nests.iter().any(|it| it.frame <= bytes.start);
            let missed = MissedWrite {
                write: write.code,
                construct: write.single,
                used: Use::ByOthers { code, is_in_loop },
            };
            self.suspect.get_or_insert((depth, missed));
        }
        false
    }

    /// Call it before the team follows the event.
    pub fn follow(&mut self, team: &Team, event: TeamEvent, peek: Peek) -> Option<MissedWrite> {
        let (_, missed) = match event {
            TeamEvent::Leaves if std::mem::take(&mut self.has_open_writes) => {
                for ((_, depth), write) in self.writes.iter_mut().filter(|(_, it)| it.value.is_none()) {
                    let address = team.lane().stack - depth;
                    write.value = Some(peek(address..address + write.bytes));
                }
                self.suspect.take()
            }
            TeamEvent::EndsContribution(_) => {
                self.writes.retain(|(lane, _), _| *lane != team.running);
                self.suspect.take().filter(|(_, missed)| missed.is_certain())
            }
            TeamEvent::Reaches(Construct::TeamCollective | Construct::VectorCollective, _) => {
                self.suspect.take().filter(|(_, missed)| missed.is_certain())
            }
            _ => self.suspect.take(),
        }?;
        Some(missed)
    }

    pub fn end_team(&mut self) -> Option<MissedWrite> {
        self.writes.clear();
        self.reads.clear();
        self.suspect.take().map(|(_, missed)| missed)
    }
}
