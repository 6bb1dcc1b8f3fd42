//! `race` and `missing-barrier`: two accesses of one launch conflict.
//!
//! This file chooses which conflicts to report, `idioms` recognizes those that may be meant, and `wording` names the
//! rule and the fix. Within a team, a conflict may also turn out to be a `missing-single` or a `private-variable`.

mod idioms;
mod wording;

use crate::engine::{DeferredRace, Engine, RunningLaunch};
use crate::happens_before::history::Record;
use crate::happens_before::instructions::Instruction;
use crate::happens_before::recorder::{Conflict, Earlier};
use crate::happens_before::relation::Relation;
use crate::happens_before::targets::Target;
use crate::reports::{Draft, Key, source_text};
use idioms::Idiom;
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_findings::Severity;

impl Engine {
    /// Reports the conflicts of a step. Of several on one element it takes that of two writes, which tells most.
    pub(crate) fn report_races(&mut self, running: &mut RunningLaunch, conflicts: &[Conflict]) {
        let mut deferred = std::mem::take(&mut running.deferred_races);
        let mut all = Vec::from_iter(conflicts.iter().filter_map(|conflict| {
            let Earlier::InLaunch(record, relation) = conflict.earlier else { return None };
            let (target, other) = (
                &running.targets.all[conflict.target as usize],
                &*self.instructions.all[record.instruction()],
            );
            Some(Race { running, conflict, target, record, relation, other, is_update: false })
                .filter(|it| !it.is_benign())
        }));
        all.sort_by_key(|it| (it.conflict.address, !it.are_stores(), it.target.instruction.kind.is_write()));
        for on_element in all.chunk_by(|one, other| one.conflict.address == other.conflict.address) {
            let is_update = on_element.iter().any(|it| !it.target.instruction.kind.is_write());
            let race = Race { is_update, ..on_element[0] };
            let (idiom, read) = (race.idiom(), race.read_of_first_element());
            let instructions = u64::from(race.target.instruction.number) << 32 | u64::from(race.other.number);
            let variant = [race.relation as u8, idiom.map_or(u8::from(read.is_some()), |it| it as u8 + 2)];
            let key = Key::new(
                "race",
                instructions,
                Some(race.target.block.label.clone()),
                u16::from_ne_bytes(variant),
            );
            if self.reports.count(&key) {
                continue;
            }
            let draft = || race.draft().map(|it| as_idiom(it, idiom));
            // Whether a read of element 0 is a placeholder is known only when the launch has ended.
            let read = read.filter(|_| idiom.is_none());
            if read.is_some()
                && let Some(earlier) = deferred.iter_mut().find(|it| it.key == key)
            {
                earlier.count += 1;
            } else if idiom.is_none() && race.may_ask_for_room() {
                let is_maximum = |(it, _): &Draft| !it.accesses().any(source_text::is_accumulation);
                match on_own_stack(draft) {
                    Some(draft) if is_maximum(&draft) => self.reports.defer(key, draft),
                    draft => self.reports.add(key, || draft),
                }
                self.may_be_retried = Some((running.kernel, self.bytes_of_views));
            } else if let Some(read) = read {
                deferred.push(DeferredRace { key, draft: on_own_stack(draft), read, count: 1 });
            } else {
                self.reports.add(key, draft);
            }
        }
        running.deferred_races = deferred;
    }

    /// Decides a deferred race on a status view, now that the program launches its next kernel.
    pub(crate) fn check_retry(&mut self, kernel: u64) {
        if let Some((raced, bytes)) = self.may_be_retried.take() {
            let idiom = (raced == kernel && self.bytes_of_views > bytes).then_some(Idiom::Growth);
            self.reports.release_deferred(|draft| as_idiom(draft, idiom));
        }
    }

    pub(crate) fn report_deferred_races(&mut self, running: &mut RunningLaunch) {
        for DeferredRace { key, draft, read, count } in std::mem::take(&mut running.deferred_races) {
            let read = running.targets.numbers.get(&read).map(|&it| &running.targets.all[it as usize]);
            let idiom = read.is_some_and(idioms::is_placeholder).then_some(Idiom::Placeholder);
            self.reports.add(key.clone(), || draft.map(|it| as_idiom(it, idiom)));
            for _ in 1..count {
                self.reports.count(&key);
            }
        }
    }
}

fn as_idiom((mut finding, cause_keys): Draft, idiom: Option<Idiom>) -> Draft {
    if let Some(idiom) = idiom {
        (finding.severity, finding.message) =
            (Severity::Warning, format!("{}; {}", finding.message, idiom.why_harmless()));
        (finding.rule, finding.fix) = ("race".into(), idiom.fix().into());
    }
    (finding, cause_keys)
}

#[derive(Clone, Copy)]
pub(super) struct Race<'a> {
    pub running: &'a RunningLaunch,
    pub conflict: &'a Conflict,
    pub target: &'a Target,
    /// `record`, `relation` and `other` describe the earlier access.
    pub record: Record,
    pub relation: Relation,
    pub other: &'a Instruction,
    /// The later step has also read the element.
    pub is_update: bool,
}

impl Race<'_> {
    pub fn is_benign(&self) -> bool {
        let is_atomic = self.target.instruction.is_atomic();
        match self.relation {
            // Lanes that have sums of their own may each add theirs atomically.
            Relation::InStep => {
                is_atomic && (!self.running.watches_variables() || self.running.write_of_lanes().is_some())
            }
            relation => relation.is_concurrent() && is_atomic && self.other.is_atomic(),
        }
    }

    pub fn are_stores(&self) -> bool {
        self.target.instruction.kind.is_write() && self.other.kind.is_write()
    }

    fn idiom(&self) -> Option<Idiom> {
        if !self.is_plain_and_concurrent() {
            return None;
        }
        let steps = [self.conflict.step, self.record.step()];
        idioms::of_status(self.running, self.target, self.conflict.address, steps, self.are_stores())
    }

    /// Iterations that run out of room may race to say how much they need, in a view of its own.
    fn may_ask_for_room(&self) -> bool {
        self.is_plain_and_concurrent() && idioms::is_shared_status(self.running, self.target)
    }

    fn is_plain_and_concurrent(&self) -> bool {
        self.relation.is_concurrent() && !self.target.instruction.is_atomic() && !self.other.is_atomic()
    }

    fn read_of_first_element(&self) -> Option<(u32, usize)> {
        let read = [&*self.target.instruction, self.other].into_iter().find(|it| !it.kind.is_write())?;
        let is_first = self.conflict.address == self.target.range.start && !self.target.is_scratch;
        (is_first && self.relation.is_concurrent()).then_some((read.number, self.target.range.start))
    }
}
