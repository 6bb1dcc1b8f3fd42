//! Records the accesses of one launch in their histories, and collects the conflicts. This is a hot path, without the
//! lock.

use super::Step;
use super::history::{Record, RecordKind};
use super::pending::QueuedAccess;
use super::relation::Relation;
use super::release_acquire::ReleaseAcquire;
use super::schedule::Schedule;
use super::targets::{Target, Targets};
use crate::events::{Access, Atomicity, Kind};
use crate::shadow::cells::word;

/// Two accesses that nothing orders. The later one is a step of the running launch.
pub struct Conflict {
    pub target: u32,
    pub address: usize,
    pub step: Step,
    pub earlier: Earlier,
}

pub enum Earlier {
    InLaunch(Record, Relation),
    Queued(QueuedAccess),
}

/// A store whose value is not known yet. The compiler reports a store before it happens, and it conflicts only if it
/// changes the value, so it is checked at the next write or step.
struct Store {
    target: u32,
    granule: usize,
    record: Record,
    kind: RecordKind,
    old_value: u64,
    /// The record that the store has found in the history.
    old_record: Record,
}

pub struct Recorder {
    pub schedule: Schedule,
    pub release_acquire: ReleaseAcquire,
    pub checks_races: bool,
    pub conflicts: Vec<Conflict>,
    pub accesses: u64,
    /// How many records have filled an empty slot, in the histories that may be forgotten.
    pub new_records: usize,
    stores: Vec<Store>,
    /// The conflicts that count if a store changes its value, each with that store's position in `stores`.
    suspects: Vec<(usize, Conflict)>,
    /// What the running lane has written again after another lane of its thread.
    repeats: Vec<Store>,
    /// The address, the target and the step of the latest reads, as a ring.
    reads: [(usize, u32, Step); 16],
}

impl Recorder {
    pub fn new(schedule: Schedule, checks_races: bool) -> Self {
        let (release_acquire, conflicts, accesses, new_records, stores, suspects, repeats, reads) =
            Default::default();
        Self {
            schedule,
            release_acquire,
            checks_races,
            conflicts,
            accesses,
            new_records,
            stores,
            suspects,
            repeats,
            reads,
        }
    }

    #[inline(always)]
    pub fn record(&mut self, targets: &Targets, number: u32, target: &Target, access: &Access) {
        self.accesses += 1;
        let is_write = access.kind.is_write();
        if self.checks_races && (is_write || target.instruction.is_atomic()) {
            self.commit_stores(targets);
            self.follow_atomics(targets, target, access);
        }
        let kind = RecordKind::of(is_write, target.instruction.is_atomic());
        for (granule, bytes) in target.history.granules(access.bytes.clone()) {
            let record = Record::new(self.schedule.step, bytes, target.instruction.number);
            if target.has_queued_work {
                self.check_other_queues(number, target, granule, record, kind);
            }
            if !self.checks_races {
                if let Some(cell) = target.history.cell(kind, granule) {
                    cell.set(record);
                }
            } else if is_write {
                self.write(number, target, granule, record, kind);
            } else {
                self.read(number, target, granule, record, kind);
            }
        }
        if !is_write {
            self.reads[self.accesses as usize % 16] = (access.bytes.start, number, self.schedule.step);
            let [of_first, of_others] = target.reads.get();
            let is_first = access.bytes.start == target.range.start;
            target.reads.set([of_first.saturating_add(is_first.into()), of_others | u32::from(!is_first)]);
        }
    }

    #[inline(always)]
    fn follow_atomics(&mut self, targets: &Targets, target: &Target, access: &Access) {
        let address = access.bytes.start;
        if access.atomicity == Atomicity::CompareExchange {
            // A compare-and-swap loop begins with a plain read, which is part of the atomic update.
            let mut is_loop = false;
            for (_, number, _) in self.reads.iter().filter(|it| it.0 == address && it.2 == self.schedule.step)
            {
                targets.all[*number as usize].instruction.treat_as_atomic();
                is_loop = true;
            }
            self.release_acquire.has_lock_or_flag |= !is_loop;
        } else if access.is_atomic() {
            self.release_acquire.has_lock_or_flag |= access.kind != Kind::Update;
        } else if access.kind == Kind::Write && self.release_acquire.has_just_fenced(&self.schedule) {
            self.notice_unlock(target, address);
        }
        if target.instruction.is_atomic() {
            self.release_acquire.use_atomically(&self.schedule, address, access.kind.is_write());
        }
    }

    /// A lock that is taken atomically may be given back with a fence and a plain store.
    #[cold]
    fn notice_unlock(&self, target: &Target, address: usize) {
        if target.history.get(RecordKind::AtomicWrite, target.history.granule_of(address)).step()
            >= self.schedule.first
        {
            target.instruction.treat_as_atomic();
        }
    }

    #[inline(always)]
    fn relation(&self, target: &Target, earlier: Record) -> Relation {
        match self.schedule.relation(earlier.step()) {
            Relation::OtherIteration if target.is_scratch => Relation::Ordered,
            relation => relation,
        }
    }

    /// Returns `None` if a lock or a flag orders the two accesses.
    #[cold]
    fn conflict(
        &self,
        target: u32,
        granule: usize,
        record: Record,
        earlier: Record,
        relation: Relation,
    ) -> Option<Conflict> {
        conflict(target, granule, record, earlier, relation)
            .filter(|_| !self.release_acquire.has_acquired(&self.schedule, earlier.step()))
    }

    #[inline(always)]
    fn read(&mut self, number: u32, target: &Target, granule: usize, record: Record, kind: RecordKind) {
        for &other in kind.conflicting() {
            let earlier = target.history.get(other, granule);
            let relation = self.relation(target, earlier);
            if (relation.is_concurrent() || relation == Relation::FirstPass) && !earlier.is_silent() {
                let is_cached =
                    kind == RecordKind::Read && self.release_acquire.may_be_cached(target.range.start);
                if is_cached || !self.release_acquire.has_acquired(&self.schedule, earlier.step()) {
                    self.conflicts.extend(conflict(number, granule, record, earlier, relation));
                }
            }
        }
        if kind == RecordKind::Read {
            self.release_acquire.read_plainly(target.range.start);
        }
        self.keep(target, granule, record, kind);
    }

    /// Stores a record, and returns the one that was there. A concurrent record stays, unless it is silent or both are
    /// plain writes.
    #[inline(always)]
    fn keep(&mut self, target: &Target, granule: usize, record: Record, kind: RecordKind) -> Record {
        let Some(cell) = target.history.cell(kind, granule) else { return Record::default() };
        let old = cell.get();
        if kind == RecordKind::Write || old.is_silent() || !self.relation(target, old).is_concurrent() {
            self.new_records += usize::from(old == Record::default() && !target.is_always_recorded);
            cell.set(record);
        }
        old
    }

    #[inline(always)]
    fn write(&mut self, number: u32, target: &Target, granule: usize, record: Record, kind: RecordKind) {
        for &other in kind.conflicting() {
            let earlier = target.history.get(other, granule);
            let relation = self.relation(target, earlier);
            if relation.is_concurrent() {
                let conflict = self.conflict(number, granule, record, earlier, relation);
                self.suspects.extend(conflict.map(|it| (self.stores.len(), it)));
            }
        }
        let (old_record, old_value) = (self.keep(target, granule, record, kind), value_of(target, granule));
        self.stores.push(Store { target: number, granule, record, kind, old_value, old_record });
    }

    #[cold]
    fn check_other_queues(
        &mut self,
        number: u32,
        target: &Target,
        granule: usize,
        record: Record,
        kind: RecordKind,
    ) {
        let (first, count) = (record.bytes().trailing_zeros() as usize, record.bytes().count_ones() as usize);
        let bytes = granule + first..granule + first + count;
        let conflict = |address, queued| Conflict {
            target: number,
            address,
            step: record.step(),
            earlier: Earlier::Queued(queued),
        };
        for (history, since) in &target.queued_histories {
            let Some((address, earlier)) = history.first_conflict(bytes.clone(), kind, *since) else {
                continue;
            };
            let conflict = conflict(address, QueuedAccess::Kernel(history.instance, earlier));
            let read = history.get(RecordKind::Read, granule);
            let is_other_store = kind == RecordKind::Write && (read.step() < *since || read.is_store());
            if is_other_store && self.checks_races {
                self.suspects.push((self.stores.len(), conflict));
            } else {
                self.conflicts.push(conflict);
            }
        }
        let mut spans = target.queued_spans.iter();
        let found = spans.find_map(|span| Some((span.conflict(&bytes, kind.is_write())?, span)));
        self.conflicts
            .extend(found.map(|(address, span)| conflict(address, QueuedAccess::Span(span.clone()))));
    }

    /// Checks the pending stores, whose values are in memory by now.
    #[inline(always)]
    pub fn commit_stores(&mut self, targets: &Targets) {
        if self.stores.is_empty() {
            return;
        }
        let mut stores = std::mem::take(&mut self.stores);
        let has_changed = |it: &Store| value_of(&targets.all[it.target as usize], it.granule) != it.old_value;
        if !self.suspects.is_empty() {
            let suspects = self.suspects.drain(..).filter(|(position, _)| has_changed(&stores[*position]));
            self.conflicts.extend(suspects.map(|(_, conflict)| conflict));
        }
        for store in stores.drain(..) {
            let target = &targets.all[store.target as usize];
            let (relation, has_changed) = (self.relation(target, store.old_record), has_changed(&store));
            if !has_changed {
                self.note_silent(target, &store, relation);
            } else if store.kind == RecordKind::AtomicWrite && self.schedule.has_two_passes() {
                self.check_passes(&store);
            }
            if store.kind == RecordKind::AtomicWrite && relation == Relation::OtherThread {
                self.check_result(target, &store);
            }
            if relation == Relation::InStep {
                self.repeats.push(store);
            }
        }
        self.stores = stores;
    }

    /// A store that changes nothing conflicts as a read does, with later changes.
    fn note_silent(&mut self, target: &Target, store: &Store, relation: Relation) {
        let &Store { granule, record, kind, old_record, .. } = store;
        let Some(cell) = target.history.cell(kind, granule).filter(|it| it.get() == record) else { return };
        let floor = if target.is_scratch { self.schedule.iteration_start } else { self.schedule.first };
        let displaced = if old_record.step() < floor || old_record.is_silent() {
            cell.set(record.silent());
            old_record
        } else if relation == Relation::Ordered {
            cell.set(old_record);
            record
        } else {
            // The silent store keeps the place of the one that wrote this value, so that its own step may read the
            // value.
            old_record
        };
        if kind == RecordKind::Write && displaced.step() >= floor {
            self.keep(target, granule, displaced.as_store(), RecordKind::Read);
        }
    }

    /// An atomic update in a scan happens in both passes, unless the kernel tests for the final one.
    fn check_passes(&mut self, &Store { target, granule, record, old_record, .. }: &Store) {
        let is_repeated = old_record.step() >= self.schedule.first
            && !old_record.is_silent()
            && old_record.instruction() == record.instruction()
            && self.schedule.is_of_first_pass(old_record.step());
        if is_repeated {
            self.conflicts.extend(self.conflict(target, granule, record, old_record, Relation::FirstPass));
        }
    }

    /// Every thread has the result of a reduction over its team, so only one may add it. A result of 1 is left out,
    /// since threads that count add 1 too.
    fn check_result(
        &mut self,
        target: &Target,
        &Store { target: number, granule, record, old_value, old_record, .. }: &Store,
    ) {
        let Some(team) = self.schedule.team.as_ref().filter(|it| it.lane().nests.is_empty()) else { return };
        let Some(result) = team.result.filter(|it| *it > 1) else { return };
        let (old, new) = (old_value, value_of(target, granule));
        let is_added = match record.bytes() {
            0xff => {
                old.wrapping_add(result) == new
                    || f64::from_bits(old) + f64::from_bits(result) == f64::from_bits(new)
            }
            _ => {
                let [old, result, new] = [old, result, new].map(|it| it as u32);
                old.wrapping_add(result) == new
                    || f32::from_bits(old) + f32::from_bits(result) == f32::from_bits(new)
            }
        };
        if is_added && old != new && old_record.instruction() == record.instruction() {
            self.conflicts.extend(conflict(number, granule, record, old_record, Relation::SameResult));
        }
    }

    /// Ends a lane's turn. Lanes in step may all write one element, as long as each leaves the same value as the one
    /// before.
    pub fn end_turn(&mut self, targets: &Targets) {
        let mut repeats = std::mem::take(&mut self.repeats);
        repeats.sort_by_key(|it| it.granule);
        repeats.dedup_by_key(|it| it.granule);
        for Store { target, granule, record, old_value, old_record, .. } in repeats {
            if value_of(&targets.all[target as usize], granule) != old_value {
                self.conflicts.extend(self.conflict(target, granule, record, old_record, Relation::InStep));
            }
        }
    }
}

#[inline(always)]
fn value_of(target: &Target, granule: usize) -> u64 {
    word(target.block.data(target.history.granule_at(granule)))
}

/// Returns `None` if the two records have no byte in common.
fn conflict(
    target: u32,
    granule: usize,
    record: Record,
    earlier: Record,
    relation: Relation,
) -> Option<Conflict> {
    let shared = record.bytes() & earlier.bytes();
    let (address, earlier) =
        (granule + shared.trailing_zeros() as usize, Earlier::InLaunch(earlier, relation));
    (shared != 0).then_some(Conflict { target, address, step: record.step(), earlier })
}
