//! Finds a local variable that a nested loop writes, and of which another thread's or lane's copy is then used.
//!
//! All lanes run the same code, so a variable is known by its *depth*: its distance from the start of its lane's stack.

use super::missed_write::{MissedWrite, Use};
use super::single_writes::SingleWrites;
use crate::events::{Access, Construct, Peek, TeamEvent};
use crate::happens_before::team::Team;
use hashbrown::{HashMap, HashSet};

/// A lane's variables are taken to lie within this many bytes of the start of its stack.
const DEEPEST: usize = 1 << 20;
const MOST_USES: usize = 256;
const MOST_SINGLES: usize = 1024;

#[derive(Clone, Copy)]
struct Write {
    code: usize,
    bytes: usize,
    /// The loops around the write that the variable is declared outside of.
    among_threads: Option<Construct>,
    among_lanes: Option<Construct>,
    is_update: bool,
    /// The value at the end of the loop. Another value later shows that the slot now holds another variable.
    value: Option<u64>,
}

/// A read in a `single`.
#[derive(Clone, Copy)]
struct Read {
    depth: usize,
    code: usize,
    value: u64,
}

#[derive(Default)]
struct OfLane {
    writes: HashMap<usize, Write>,
    singles_per_team: u32,
}

pub struct Variables {
    peek: Peek,
    lanes: Vec<OfLane>,
    /// For each thread, its latest write in a vector loop.
    pub writes_of_lanes: HashMap<usize, (usize, Construct)>,
    /// The lane that has last written at each depth in a loop.
    writers: HashMap<usize, usize>,
    read_in_loop: Vec<bool>,
    written_in_single: HashSet<usize>,
    /// The reads in the running thread's latest `single`, and in each of the team's by its number.
    uses: Vec<Read>,
    uses_of_team: HashMap<u32, Vec<Read>>,
    single_writes: SingleWrites,
    /// A missed write is found at an access, and reported at the next event.
    missed: Option<MissedWrite>,
}

impl Variables {
    pub fn new(peek: Peek) -> Self {
        let (lanes, writes_of_lanes, writers, read_in_loop, written_in_single) = Default::default();
        let (uses, uses_of_team, single_writes, missed) = Default::default();
        Self {
            peek,
            lanes,
            writes_of_lanes,
            writers,
            read_in_loop,
            written_in_single,
            uses,
            uses_of_team,
            single_writes,
            missed,
        }
    }

    pub fn end_team(&mut self) -> Option<MissedWrite> {
        self.writers.clear();
        self.writes_of_lanes.clear();
        self.uses_of_team.clear();
        self.single_writes.end_team().or(self.missed.take())
    }

    /// Notes an access to the stack, and returns whether a finding may later name its instruction.
    #[inline]
    pub fn access(&mut self, team: &Team, access: &Access, code: usize) -> bool {
        let (lane, address) = (team.lane(), access.bytes.start);
        let depth = lane.stack.wrapping_sub(address);
        let Some(own) = self.lanes.get_mut(team.running).filter(|_| depth < DEEPEST) else { return false };
        let is_in_single = lane.nests.last().is_some_and(|it| it.construct.is_single());
        let loops =
            lane.nests.iter().filter(|it| it.length > 1 && it.frame <= address).map(|it| it.construct);
        let among_threads = loops.clone().find(|it| team.threads > 1 && it.divides_threads());
        let among_lanes = loops.clone().find(|it| team.lanes > 1 && it.divides_lanes());
        let (is_in_loop, bytes) = (among_threads.or(among_lanes).is_some(), access.bytes.len().min(8));
        if access.kind.is_write() {
            if is_in_single {
                self.written_in_single.insert(depth);
            }
            let is_named = self.single_writes.write(team, depth, bytes, code);
            if !is_in_loop {
                own.writes.remove(&depth);
                return is_named;
            }
            let is_read = self.read_in_loop.get(depth / 4) == Some(&true);
            let is_update = own.writes.get(&depth).map_or(is_read, |it| it.is_update);
            own.writes
                .insert(depth, Write { code, bytes, among_threads, among_lanes, is_update, value: None });
            self.writers.insert(depth, team.running);
            if let Some(construct) = among_lanes {
                self.writes_of_lanes.insert(team.running / team.lanes, (code, construct));
            }
            return true;
        }
        let mut is_named = self.single_writes.read(team, access.bytes.clone(), code, self.peek);
        if is_in_loop {
            is_named |= self.read_element_of_other(team, depth, code);
            self.read_in_loop.resize(self.read_in_loop.len().max(depth / 4 + 1), false);
            self.read_in_loop[depth / 4] = true;
        }
        let is_new_use =
            is_in_single && self.uses.len() < MOST_USES && !self.written_in_single.contains(&depth);
        if is_new_use && self.uses.iter().all(|it| it.depth != depth) {
            self.uses.push(Read { depth, code, value: (self.peek)(address..address + bytes) });
            return true;
        }
        is_named
    }

    /// Finds a local array that a loop has filled, so that each lane has only some of its elements.
    fn read_element_of_other(&mut self, team: &Team, depth: usize, code: usize) -> bool {
        let Some(&writer) = self.writers.get(&depth) else { return false };
        let (own, is_own_thread) =
            (&self.lanes[team.running].writes, writer / team.lanes == team.running / team.lanes);
        let Some(write) = self.lanes[writer].writes.get(&depth).filter(|_| !own.contains_key(&depth)) else {
            return false;
        };
        let [theirs, ours] = [writer, team.running]
            .map(|it| team.stack_of(it) - depth)
            .map(|it| (self.peek)(it..it + write.bytes));
        let is_lost = theirs != ours
            && write.value.is_none_or(|it| it == theirs)
            && own.values().any(|it| it.code == write.code);
        let construct = if is_own_thread { write.among_lanes } else { write.among_threads };
        if is_lost && let Some(construct) = construct {
            let used = Use::ByOthers { code, is_in_loop: true };
            self.missed = Some(MissedWrite { write: write.code, construct, used });
        }
        is_lost
    }

    /// Follows an event before the team does.
    pub fn follow(&mut self, team: &Team, event: TeamEvent) -> Option<MissedWrite> {
        let earlier = self.single_writes.follow(team, event, self.peek).or(self.missed.take());
        let of_loops = self.follow_loops(team, event);
        earlier.or(of_loops)
    }

    fn follow_loops(&mut self, team: &Team, event: TeamEvent) -> Option<MissedWrite> {
        match event {
            TeamEvent::Starts { thread, lane, .. } => {
                self.lanes.resize_with(team.threads * team.lanes, OfLane::default);
                self.lanes[thread * team.lanes + lane] = OfLane::default();
            }
            TeamEvent::Enters(nest, _) if nest.construct.is_single() => {
                return self.enter_single(team, nest.construct);
            }
            TeamEvent::Enters(..) => self.read_in_loop.clear(),
            TeamEvent::Leaves => {
                let own = self.lanes.get_mut(team.running)?;
                let is_first_in_single =
                    team.running == 0 && team.lane().nests.last()?.construct == Construct::SinglePerTeam;
                if is_first_in_single && self.uses_of_team.len() < MOST_SINGLES {
                    self.uses_of_team.insert(own.singles_per_team, self.uses.clone());
                }
                for (depth, write) in own.writes.iter_mut().filter(|(_, it)| it.value.is_none()) {
                    let address = team.lane().stack - depth;
                    write.value = Some((self.peek)(address..address + write.bytes));
                }
            }
            TeamEvent::Disagrees => {
                return self
                    .writes_of_lanes
                    .get(&(team.running / team.lanes))
                    .map(|&(code, it)| MissedWrite { write: code, construct: it, used: Use::InReduction });
            }
            _ => {}
        }
        None
    }

    /// The first lane has run this `single` by now. Finds a variable that it read there, and that this lane has written
    /// in a loop.
    fn enter_single(&mut self, team: &Team, single: Construct) -> Option<MissedWrite> {
        let own = self.lanes.get_mut(team.running)?;
        own.singles_per_team += u32::from(single == Construct::SinglePerTeam);
        let is_first_lane = team.running.is_multiple_of(team.lanes);
        if is_first_lane {
            self.uses.clear();
            self.written_in_single.clear();
        }
        let of_team = self
            .uses_of_team
            .get(&own.singles_per_team)
            .filter(|_| single == Construct::SinglePerTeam && team.running >= team.lanes);
        let top = (&raw const single).addr();
        of_team.unwrap_or(&self.uses).iter().find_map(|used| {
            let (write, address) = (own.writes.get(&used.depth)?, team.lane().stack - used.depth);
            let construct = if of_team.is_some() { write.among_threads } else { write.among_lanes }?;
            let value = (address > top).then(|| (self.peek)(address..address + write.bytes))?;
            let is_lost = write.value == Some(value) && (write.is_update || value != used.value);
            is_lost.then_some(MissedWrite {
                write: write.code,
                construct,
                used: Use::InSingle(used.code, single),
            })
        })
    }
}
