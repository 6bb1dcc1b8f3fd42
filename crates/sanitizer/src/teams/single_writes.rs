//! Finds a local variable that a `single` sets, and that other threads or lanes then read from their own, unset copies.
//!
//! The first lane runs first. Where another lane reads the same depth of its stack with the same instruction, it reads
//! the same variable.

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
    /// The value at the end of the `single`.
    value: Option<u64>,
}

#[derive(Default)]
pub struct SingleWrites {
    /// The writes in a `single`, by the lane and the depth in its stack.
    writes: HashMap<(usize, usize), Write>,
    has_open_writes: bool,
    /// The writes that the writing lane has read afterwards, each with its thread, by the instruction and the depth.
    reads: HashMap<(usize, usize), (Write, usize)>,
    /// A read with its depth, which is harmless if a broadcast, a reduction or an update of the variable follows.
    suspect: Option<(usize, MissedWrite)>,
}

impl SingleWrites {
    /// Notes a write, and returns whether a finding may later name its instruction.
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

    /// Notes a read, and returns whether a finding may later name its instruction.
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

    /// Follows an event before the team does.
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
