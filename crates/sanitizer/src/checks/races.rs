//! Two accesses of one launch conflict. The finding says what is lacking: an atomic, a barrier or a `single`.

use crate::engine::Engine;
use crate::order::history::{Mark, Sort};
use crate::order::instructions::Instruction;
use crate::order::launches::Running;
use crate::order::recorder::{Conflict, Earlier};
use crate::order::schedule::Relation;
use crate::order::targets::Target;
use crate::order::team::{Construct, Seat};
use crate::reports::{Draft, Key, line_of};
use kokkoscope_findings::{Finding, Location, Severity};

const USE_AN_ATOMIC: &str = "use an atomic, such as Kokkos::atomic_add, or a reduction";
const ADD_A_BARRIER: &str = "call team_barrier() between the two, where every thread of the team reaches it";

impl Engine {
    /// The conflicts are those of one step. Of several on one element, that of a write tells most.
    pub(crate) fn report_races(&mut self, running: &Running, conflicts: &[Conflict]) {
        let mut all = Vec::from_iter(conflicts.iter().filter_map(|conflict| {
            let Earlier::InLaunch(mark, relation) = conflict.earlier else { return None };
            let (target, other) =
                (&running.targets.all[conflict.target as usize], &*self.instructions.all[mark.instruction()]);
            let race = Race { running, conflict, target, mark, relation, other, is_update: false };
            (!target.instruction.is_atomic() || !other.is_atomic() || !relation.is_concurrent())
                .then_some(race)
        }));
        all.sort_by_key(|it| {
            (it.conflict.address, !it.target.instruction.kind.is_write(), !it.other.kind.is_write())
        });
        for on_element in all.chunk_by(|one, other| one.conflict.address == other.conflict.address) {
            let is_update = on_element.iter().any(|it| !it.target.instruction.kind.is_write());
            let race = Race { is_update, ..on_element[0] };
            let instructions = u64::from(race.target.instruction.number) << 32 | u64::from(race.other.number);
            let key = Key("race", instructions, Some(race.target.block.label.clone()), race.relation as u16);
            if !race.is_excused() && !self.reports.count(&key) {
                self.reports.add(key, || race.draft());
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Race<'a> {
    running: &'a Running,
    conflict: &'a Conflict,
    target: &'a Target,
    /// These three are of the earlier access.
    mark: Mark,
    relation: Relation,
    other: &'a Instruction,
    /// The later step has also read the element.
    is_update: bool,
}

/// The rule, the end of the message and the fix.
type Verdict = (&'static str, String, String);

fn deed(instruction: &Instruction) -> &'static str {
    match (instruction.kind.is_write(), instruction.is_atomic()) {
        (true, true) => "changed it atomically",
        (true, false) => "wrote it",
        (false, true) => "read it atomically",
        (false, false) => "read it",
    }
}

impl Race<'_> {
    /// Lanes that have sums of their own may each add theirs atomically.
    fn is_excused(&self) -> bool {
        let may_have_own_sums = !self.running.watches_variables() || self.running.write_of_lanes().is_some();
        self.relation == Relation::InStep && self.target.instruction.is_atomic() && may_have_own_sums
    }

    fn seats(&self) -> [Seat; 2] {
        [self.conflict.step, self.mark.step()]
            .map(|step| self.running.recorder.schedule.seat(step).unwrap_or_default())
    }

    fn draft(&self) -> Option<Draft> {
        let (own, block, schedule) =
            (&*self.target.instruction, &self.target.block, &self.running.recorder.schedule);
        let is_concurrent = self.relation.is_concurrent();
        if (is_concurrent || !own.is_atomic()) && (own.is_self_guarding() || self.other.is_self_guarding()) {
            return None;
        }
        let mut places = Vec::from([own, self.other].map(|it| it.location(&self.running.site)));
        let is_one_line = line_of(&places[0]) == line_of(&places[1]);
        let [later, earlier] =
            [self.conflict.step, self.mark.step()].map(|it| schedule.name_of_iteration(it));
        let [seat, other_seat] = self.seats();
        let (later, earlier) = match self.relation {
            Relation::OtherThread => {
                (format!("thread {} of {later}", seat.thread), format!("thread {}", other_seat.thread))
            }
            Relation::OtherLane | Relation::InStep => (
                format!("lane {} of thread {} of {later}", seat.lane, seat.thread),
                format!("lane {}", other_seat.lane),
            ),
            _ => (later, earlier),
        };
        let (rule, why, mut fix) = match self.relation {
            Relation::FirstPass => of_passes(),
            Relation::InStep => self.of_lanes_in_step(&mut places),
            Relation::OtherThread | Relation::OtherLane => self.of_team(is_one_line),
            _ => self.of_iterations(),
        };
        if is_concurrent && self.running.recorder.guards.has_lock_or_flag {
            fix +=
                "; if a lock or a flag is to guard it, call Kokkos::memory_fence() before that is released";
        }
        let message = format!("{later} {} and {earlier} {}, {why}", deed(own), deed(self.other));
        let (kernel, label) = (&self.running.kernel, &block.label);
        let mut ties = vec![
            format!("race {:?}", (kernel, label)),
            format!("race {}", line_of(&places[0])),
            // What is read too early may also be uninitialized.
            format!("uninitialized {:?}", (label, Some(line_of(&block.allocated.location("allocated"))))),
        ];
        ties.extend(
            (rule == "missing-barrier")
                .then(|| format!("barrier {:?}", (kernel, seat.section.max(other_seat.section)))),
        );
        let mut finding = Finding::new(rule, Severity::Error, label.to_string(), message, fix, places);
        finding.index = block.index_at(self.conflict.address);
        Some((finding, ties))
    }

    /// `others` are who run at the same time.
    fn remedy(&self, others: &str) -> String {
        let (own, other) = (&*self.target.instruction, self.other);
        if own.is_atomic() || other.is_atomic() {
            "make both accesses atomic, or do the plain one before or after all the others".into()
        } else if !own.kind.is_write() || !other.kind.is_write() {
            format!(
                "read from one view and write to another, or use atomics if the {others} are to see each other's changes"
            )
        } else if self.is_update {
            USE_AN_ATOMIC.into()
        } else {
            format!(
                "let each of the {others} write elements of its own, or choose the value with an atomic or a reduction"
            )
        }
    }

    fn of_iterations(&self) -> Verdict {
        if self.running.recorder.schedule.team.is_some() {
            (
                "race",
                "and a GPU runs teams at the same time, with no barrier between them".into(),
                self.remedy("teams"),
            )
        } else {
            ("race", "and a GPU runs iterations at the same time".into(), self.remedy("iterations"))
        }
    }

    fn of_team(&self, is_one_line: bool) -> Verdict {
        let [seat, other] = self.seats();
        let are_stores = self.target.instruction.kind.is_write() && self.other.kind.is_write();
        let is_outside_loops = seat.among_threads.or(other.among_threads).is_none();
        let is_of_lanes = self.relation == Relation::OtherLane;
        let common = if is_of_lanes { seat.among_lanes } else { seat.among_threads };
        if let Some(construct) = common.filter(|it| seat.section == other.section && !it.is_single()) {
            let why = format!("and a GPU runs the indices of a {} at the same time", construct.name());
            return ("race", why, self.remedy("indices"));
        }
        if is_outside_loops && are_stores && is_one_line {
            let own_part = format!("if each has a part of its own, {USE_AN_ATOMIC}");
            // The first two threads meet on an element that all of them use.
            return match (other.thread, seat.thread) {
                (0, 1) => (
                    "missing-single",
                    "since every thread of a team runs the code outside a TeamThreadRange".into(),
                    format!("to do it once for the team, put it in single(PerTeam(team), ...); {own_part}"),
                ),
                _ => ("race", "and a GPU runs threads at the same time".into(), self.remedy("threads")),
            };
        }
        let has = |wanted: fn(Construct) -> bool| {
            [seat, other].iter().any(|it| it.among_threads.or(it.among_lanes).is_some_and(wanted))
        };
        let note = match () {
            () if has(Construct::is_single) => "; single() is no barrier",
            () if has(|_| true) => "; a nested parallel_for has none at either end",
            () => "",
        };
        ("missing-barrier", format!("with no barrier between them{note}"), ADD_A_BARRIER.into())
    }

    fn of_lanes_in_step(&self, places: &mut Vec<Location>) -> Verdict {
        let every_lane = "since every vector lane runs the code outside a ThreadVectorRange";
        let Some(write) = self.running.write_of_lanes().filter(|it| !it.is_self_guarding()) else {
            let level = if self.seats()[0].among_threads.is_some() || self.running.threads() == 1 {
                "PerThread"
            } else {
                "PerTeam"
            };
            return ("missing-single", every_lane.into(), format!("put it in single({level}(team), ...)"));
        };
        let granule = self.target.history.granules(self.conflict.address..self.conflict.address + 1).next();
        let has_read =
            granule.is_some_and(|(it, _)| self.target.history.mark(Sort::Read, it).step() > self.mark.step());
        if has_read {
            return (
                "missing-single",
                every_lane.into(),
                format!(
                    "put it in single(PerThread(team), ...); if each lane has a part of its own, {USE_AN_ATOMIC}"
                ),
            );
        }
        *places = vec![write.site(&self.running.site).location("variable written"), places.swap_remove(0)];
        let why = "with different values: each lane has its own copy of a variable that a vector loop writes";
        ("private-variable", why.into(), super::private_variables::FIX.into())
    }
}

fn of_passes() -> Verdict {
    let why = "since a GPU calls a scan more than once for each index";
    ("race", why.into(), "change memory only when the last argument, final, is true".into())
}
