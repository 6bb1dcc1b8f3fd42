//! Words the finding of a race, which says what is lacking: an atomic, a barrier or a `single`.

use super::Race;
use crate::events::Construct;
use crate::happens_before::history::{Record, RecordKind};
use crate::happens_before::instructions::Instruction;
use crate::happens_before::relation::Relation;
use crate::happens_before::team::LaneContext;
use crate::reports::{Draft, line_of, source_text};
use crate::rules::private_variable;
use kokkoscope_findings::{Finding, Location, Severity};

const USE_AN_ATOMIC: &str = "use an atomic, such as Kokkos::atomic_add, or a reduction";
const ADD_MEMORY_FENCES: &str = "; if a lock or a flag is to guard it, call Kokkos::memory_fence() after taking that and before releasing it";
const ADD_A_BARRIER: &str = "call team_barrier() between the two, where every thread of the team reaches it";

/// The rule, the end of the message and the fix.
type Diagnosis = (&'static str, String, String);

fn action(instruction: &Instruction) -> &'static str {
    match (instruction.kind.is_write(), instruction.is_atomic()) {
        (true, true) => "changed it atomically",
        (true, false) => "wrote it",
        (false, true) => "read it atomically",
        (false, false) => "read it",
    }
}

impl Race<'_> {
    /// Returns the record of the read that the element's history has kept.
    fn last_read(&self) -> Record {
        self.target.history.get(RecordKind::Read, self.target.history.granule_of(self.conflict.address))
    }

    /// Whether the writer has read the element too, as the reader does, so that each tests it before it changes it.
    fn is_test_and_set(&self) -> bool {
        let (own, read) = (&self.target.instruction, self.last_read());
        !own.kind.is_write() && read.instruction() == own.number as usize && read.step() <= self.record.step()
    }

    fn contexts(&self) -> [LaneContext; 2] {
        [self.conflict.step, self.record.step()]
            .map(|step| self.running.recorder.schedule.context(step).unwrap_or_default())
    }

    pub fn draft(&self) -> Option<Draft> {
        let (own, block, schedule) =
            (&*self.target.instruction, &self.target.block, &self.running.recorder.schedule);
        if own.is_self_synchronizing() || self.other.is_self_synchronizing() || self.is_benign() {
            return None;
        }
        let mut locations = Vec::from([own, self.other].map(|it| it.location(&self.running.site)));
        let is_one_line = line_of(&locations[0]) == line_of(&locations[1]);
        let [later, earlier] =
            [self.conflict.step, self.record.step()].map(|it| schedule.name_of_iteration(it));
        let [context, other_context] = self.contexts();
        let (later, earlier) = match self.relation {
            Relation::OtherThread | Relation::SameResult => {
                (format!("thread {} of {later}", context.thread), format!("thread {}", other_context.thread))
            }
            Relation::OtherLane | Relation::InStep => (
                format!("lane {} of thread {} of {later}", context.lane, context.thread),
                format!("lane {}", other_context.lane),
            ),
            _ => (later, earlier),
        };
        let (rule, why, mut fix) = match self.relation {
            Relation::FirstPass => of_passes(),
            Relation::SameResult => of_same_result(),
            Relation::InStep => self.of_lanes_in_step(&mut locations),
            Relation::OtherThread | Relation::OtherLane => self.of_team(is_one_line),
            _ => self.of_iterations(is_one_line),
        };
        if self.relation.is_concurrent() && self.running.recorder.release_acquire.has_lock_or_flag {
            fix += ADD_MEMORY_FENCES;
        }
        let message = match [own, self.other].map(action) {
            [action, other] if action == other => format!("{later} and {earlier} both {action}, {why}"),
            [action, other] => format!("{later} {action} and {earlier} {other}, {why}"),
        };
        let (kernel, label) = (&self.running.kernel, &block.label);
        let mut cause_keys = vec![
            format!("race {:?}", (kernel, label)),
            format!("race {}", line_of(&locations[0])),
            // A value that is read too early may also be uninitialized, and the race is then its cause.
            format!("uninitialized {:?}", (label, Some(line_of(&block.allocated.location("allocated"))))),
        ];
        cause_keys.extend(
            (rule == "missing-barrier")
                .then(|| format!("barrier {:?}", (kernel, context.section.max(other_context.section)))),
        );
        cause_keys.extend(self.running.convergence.has_diverged.then(|| format!("divergence {kernel}")));
        let severity = if self.is_right_in_step() { Severity::Warning } else { Severity::Error };
        let mut finding = Finding::new(rule, severity, label.to_string(), message, fix, locations);
        finding.index = block.index_at(self.conflict.address);
        Some((finding, cause_keys))
    }

    /// Returns the fix. `others` names what runs at the same time, such as `iterations`.
    fn remedy(&self, others: &str, is_one_line: bool) -> String {
        let (own, other) = (&*self.target.instruction, self.other);
        if own.is_atomic() || other.is_atomic() {
            "make both accesses atomic, or do the plain one before or after all the others".into()
        } else if is_one_line && self.is_test_and_set() {
            "test and set it in one atomic, such as Kokkos::atomic_max or atomic_exchange, or use a reduction"
                .into()
        } else if !own.kind.is_write() || !other.kind.is_write() {
            format!("read from one view and write to another, or use atomics if {others} must see each other")
        } else if self.is_update {
            USE_AN_ATOMIC.into()
        } else {
            format!("give the {others} elements of their own, or choose with an atomic or a reduction")
        }
    }

    fn of_iterations(&self, is_one_line: bool) -> Diagnosis {
        if self.running.recorder.schedule.team.is_some() {
            (
                "race",
                "and a GPU runs teams at the same time, with no barrier between them".into(),
                self.remedy("teams", is_one_line),
            )
        } else {
            (
                "race",
                "and a GPU runs iterations at the same time".into(),
                self.remedy("iterations", is_one_line),
            )
        }
    }

    fn of_team(&self, is_one_line: bool) -> Diagnosis {
        let [context, other] = self.contexts();
        let is_outside_loops = context.among_threads.or(other.among_threads).is_none();
        let is_of_lanes = self.relation == Relation::OtherLane;
        let common = if is_of_lanes { context.among_lanes } else { context.among_threads };
        if let Some(construct) = common.filter(|it| context.section == other.section && !it.is_single()) {
            let why = format!("and a GPU runs the indices of a {} at the same time", construct.name());
            return ("race", why, self.remedy("indices", is_one_line));
        }
        if is_outside_loops && is_one_line && (self.are_stores() || self.is_test_and_set()) {
            let own_part = format!("if each has a part of its own, {USE_AN_ATOMIC}");
            // If all threads use the element, the first two are the first to conflict.
            return match (other.thread, context.thread) {
                (0, 1) if self.are_stores() => (
                    "missing-single",
                    "since every thread of a team runs the code outside a TeamThreadRange".into(),
                    format!("to do it once for the team, put it in single(PerTeam(team), ...); {own_part}"),
                ),
                _ => (
                    "race",
                    "and a GPU runs threads at the same time".into(),
                    self.remedy("threads", is_one_line),
                ),
            };
        }
        let has = |wanted: fn(Construct) -> bool| {
            [context, other].iter().any(|it| it.among_threads.or(it.among_lanes).is_some_and(wanted))
        };
        let note = if has(Construct::is_single) {
            "; single() is no barrier"
        } else if has(|_| true) {
            "; a nested parallel_for has none at either end"
        } else {
            ""
        };
        ("missing-barrier", format!("with no barrier between them{note}"), ADD_A_BARRIER.into())
    }

    /// Lanes that all make one plain update with the same operands store the same value, as long as they run in step.
    /// A lane that has filled a variable in a vector loop may add a part of its own.
    fn is_right_in_step(&self) -> bool {
        self.relation == Relation::InStep
            && !self.target.instruction.is_atomic()
            && self.last_read().step() > self.record.step()
            && (self.running.write_of_lanes().is_none()
                || !source_text::is_accumulation(&self.target.instruction.location(&self.running.site)))
    }

    fn of_lanes_in_step(&self, locations: &mut Vec<Location>) -> Diagnosis {
        let mut every_lane =
            String::from("since every vector lane runs the code outside a ThreadVectorRange");
        if self.is_right_in_step() {
            every_lane += "; a GPU gets that right while its lanes stay in step, and the fake GPU does not";
        }
        let Some(write) = self.running.write_of_lanes().filter(|it| !it.is_self_synchronizing()) else {
            let level = if self.contexts()[0].among_threads.is_some() || self.running.threads() == 1 {
                "PerThread"
            } else {
                "PerTeam"
            };
            return ("missing-single", every_lane, format!("put it in single({level}(team), ...)"));
        };
        if self.last_read().step() > self.record.step() {
            return (
                "missing-single",
                every_lane,
                format!(
                    "put it in single(PerThread(team), ...); if each lane has a part of its own, {USE_AN_ATOMIC}"
                ),
            );
        }
        *locations =
            vec![write.site(&self.running.site).location("variable written"), locations.swap_remove(0)];
        let why = "with different values: each lane has its own copy of a variable that a vector loop writes";
        ("private-variable", why.into(), private_variable::FIX.into())
    }
}

fn of_same_result() -> Diagnosis {
    let why = "each by the result of their nested reduction, which every thread has";
    ("missing-single", why.into(), "to add it once for the team, put it in single(PerTeam(team), ...)".into())
}

fn of_passes() -> Diagnosis {
    let why = "since a GPU calls a scan more than once for each index";
    ("race", why.into(), "change memory only when the last argument, final, is true".into())
}
