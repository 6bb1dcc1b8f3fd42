//! A fault on a watched view: the guard judges the access, and then lets it through.

use super::Guard;
use crate::guard::memory::{Access, Fault, Resume};
use crate::guard::shadow::Tag;
use crate::rules::KernelKind;
use crate::tracker::{LocationId, RawLocation, Side, Tracker, ViewId};
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::this_thread;

/// A loop that uses both sides would switch sides with each element, so past this many switches both are opened.
const MAX_SWITCHES_PER_EPOCH: u32 = 16;

impl Guard {
    /// Returns `None` if the address is in no watched view, and then `decode` is not called.
    pub fn fault(
        &mut self,
        tracker: &mut Tracker,
        address: usize,
        decode: impl FnOnce() -> Fault,
    ) -> Option<Resume> {
        let start = self.host_blocks.over(&(address..address + 1)).next()?;
        let block = self.host_blocks.get(start).filter(|block| block.memory.pages().contains(&address))?;
        let (side, id) = (block.side, block.view?);
        let fault = decode();
        self.fault_in_view(tracker, id, side, &fault);
        self.protect(tracker, id);
        let is_stepping = !self.step_pins.is_empty() && fault.access.can_single_step;
        Some(if is_stepping { Resume::SingleStep } else { Resume::Freely })
    }

    fn fault_in_view(&mut self, tracker: &mut Tracker, id: ViewId, side: Side, fault: &Fault) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        let Some(group) = shadow.side(side).map(|it| it.group_at(fault.address)) else { return };
        // Another thread's fault may have opened the group meanwhile.
        if shadow.allows(side, group, fault.access.rights()) {
            return;
        }
        self.faulted.insert(id);
        // A GPU's side may have been written without a kernel, and such a write comes before this one.
        let gpu_may_have_changed = shadow.gpu.is_some() && fault.access.writes && !shadow.is_dirty(side);
        let is_switch = shadow.is_dirty(side.other());
        let mut is_thrashing = false;
        if is_switch {
            is_thrashing = shadow.count_side_switch(self.epoch) > MAX_SWITCHES_PER_EPOCH;
            // Whether the GPU's side has changed decides whether this write is scratch.
            shadow.collect_gpu_writes();
        }
        let mut writer = None;
        if fault.access.writes || is_thrashing {
            let location = self.location_of(tracker, fault);
            writer = self.begin_write(tracker, id, side, location);
        }
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        if is_switch {
            shadow.set_edge_writer(side, writer);
            shadow.collect_writes();
        } else if gpu_may_have_changed && shadow.gpu_fetched_in_epoch != self.epoch {
            shadow.gpu_fetched_in_epoch = self.epoch;
            shadow.set_edge_writer(side, writer);
            shadow.collect_all_writes();
        }
        if fault.access.reads {
            self.judge_faulting_read(tracker, id, side, group, fault);
        }
        match (writer, self.shadows.get_mut(id)) {
            (Some(writer), Some(shadow)) if is_thrashing => shadow.open_both_sides(writer),
            _ => self.let_through(tracker, id, side, group, &fault.access, writer),
        }
    }

    fn judge_faulting_read(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        group: usize,
        fault: &Fault,
    ) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        let Some(own) = shadow.side(side) else { return };
        if own.groups[group].allows_stale_reads || self.kernel_kind == KernelKind::OtherOfKokkos {
            return;
        }
        let bytes = &fault.access.bytes;
        let (offset, words) = (bytes.start.saturating_sub(own.memory.start), own.words_at(bytes));
        let Some(tag) = shadow.first_stale(side, words) else { return };
        if !tag.is_lost() && !tag.is_assumed() && shadow.agrees_within_word(offset, bytes.len()) {
            return;
        }
        // One finding is enough, so the rest of a loop over this side runs at full speed.
        shadow.allow_stale_reads(side, shadow.all_groups(side));
        let location = self.location_of(tracker, fault);
        self.judge_read(tracker, self.missing_sync_problem(), id, side, tag, location);
    }

    /// Opens the page group. If it has stale words and the budget allows, that is for this one instruction only.
    fn let_through(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        group: usize,
        access: &Access,
        writer: Option<Tag>,
    ) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        let Some(own) = shadow.side(side) else { return };
        let (start, words) = (own.memory.start, own.words_at(&access.bytes));
        // Other threads of a host kernel would write unseen while the group is open.
        let steps = access.can_single_step
            && !(access.writes && self.scope.in_kernel)
            && shadow.spend_step(side, group, access.writes, &mut self.step_budget);
        match writer {
            Some(writer) if steps => shadow.open_for_step(side, group, words, writer),
            Some(writer) => shadow.open_with_run_ahead(side, group, writer),
            None if !steps => shadow.allow_stale_reads(side, group..group + 1),
            None => {}
        }
        if steps && let Some(pin) = self.pin(tracker, start, group..group + 1, access.rights()) {
            self.step_pins.push(pin);
        }
    }

    pub fn finish_step(&mut self, tracker: &mut Tracker) {
        while let Some(pin) = self.step_pins.pop() {
            self.unpin(tracker, pin, false);
        }
    }

    fn location_of(&mut self, tracker: &mut Tracker, fault: &Fault) -> LocationId {
        // The threads that do a deep copy's work have none of the application's frames.
        if let Some(copy) = self.open_copy {
            return copy;
        }
        let is_worker = self.scope.in_kernel && self.launcher != this_thread();
        self.has_workers |= is_worker;
        *self.fault_locations.entry([fault.instruction, fault.stack_pointer]).or_insert_with(|| {
            let launch =
                self.launch_stack.iter().filter(|_| is_worker).flat_map(|stack| stack.0.iter().copied());
            let frames = Stack::of_fault(fault.instruction).0.into_iter().chain(launch);
            tracker.locations.id(RawLocation { scope: self.scope, stack: Some(Stack(frames.collect())) })
        })
    }
}
