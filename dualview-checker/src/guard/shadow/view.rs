//! The shadow of one view: opening its page groups, collecting their writes, and closing them.

use super::side::SideShadow;
use super::{GpuShadow, StepBudget, Tag};
use crate::guard::memory::{HostMemory, Rights, Zeroed};
use crate::tracker::{BySide, LocationId, Side};
use std::ops::Range;

/// Each single step compares its page group, so larger groups are not stepped through.
const MAX_STEPPED_GROUP_BYTES: usize = 16 << 10;

/// How a side's mark was cleared while its words were not copied.
#[derive(Clone, Copy)]
pub enum LostMark {
    ByOtherMark(LocationId),
    ByPartialSync(LocationId),
}

pub struct Shadow {
    /// The sides that are in host memory. A real device's side is `None`.
    pub(super) sides: BySide<Option<SideShadow>>,
    /// A real device's side, where its contents can be fetched.
    pub gpu: Option<GpuShadow>,
    /// One [`Tag`] for each word, as plain integers so that loops over them become vector code.
    pub(super) tags: Zeroed<u16>,
    step_budget: StepBudget,
    /// Words may differ that have no tag.
    pub is_uncertain: bool,
    pub lost_mark: BySide<Option<LostMark>>,
    /// Whether each side was written since the last sync.
    pub was_written: BySide<bool>,
    /// A deep copy has written to a real device since the last sync.
    pub device_was_filled: bool,
    /// The epoch in which the program last switched sides, and how often it did so in that epoch.
    side_switches: (u64, u32),
    /// The epoch in which a write fault last fetched the GPU's side.
    pub gpu_fetched_in_epoch: u64,
    /// The sides were in use before they were known to be a DualView's.
    pub missed_the_start: bool,
}

impl Shadow {
    pub fn new(memory: BySide<Option<HostMemory>>, unknown_writers: BySide<Tag>) -> Option<Self> {
        let mut sides = BySide::default();
        for side in Side::BOTH {
            if let Some(memory) = memory[side] {
                sides[side] = Some(SideShadow::new(memory, unknown_writers[side])?);
            }
        }
        let tags = Zeroed::new(memory[Side::Host]?.words().len())?;
        let (lost_mark, was_written) = Default::default();
        Some(Self {
            sides,
            gpu: None,
            tags,
            step_budget: StepBudget::OF_A_VIEW,
            is_uncertain: true,
            lost_mark,
            was_written,
            device_was_filled: false,
            side_switches: (0, 0),
            gpu_fetched_in_epoch: 0,
            missed_the_start: false,
        })
    }

    pub fn side(&self, side: Side) -> Option<&SideShadow> {
        self.sides[side].as_ref()
    }

    fn each_side(&self) -> impl Iterator<Item = &SideShadow> {
        self.sides.0.iter().flatten()
    }

    pub fn all_words(&self) -> Range<usize> {
        0..self.tags.len()
    }

    pub fn all_groups(&self, side: Side) -> Range<usize> {
        0..self.side(side).map_or(0, |own| own.groups.len())
    }

    pub fn words_from(&self, offset: u64, bytes: u64) -> Range<usize> {
        let clip = |word: u64| word.min(self.tags.len() as u64) as usize;
        if bytes == 0 { 0..0 } else { clip(offset / 4)..clip(offset.saturating_add(bytes).div_ceil(4)) }
    }

    pub fn sees_both_sides(&self) -> bool {
        self.each_side().count() == 2 || self.gpu.is_some()
    }

    /// Whether the other side is known not to have overwritten what this one wrote.
    pub fn is_sure_of(&self, written: Side) -> bool {
        self.gpu
            .as_ref()
            .map_or(self.sees_both_sides(), |gpu| written == Side::Device || !gpu.may_miss_writes())
    }

    pub fn has_failed(&self) -> bool {
        self.each_side().any(|own| own.pages.has_failed)
    }

    /// Whether the side may have writes to collect before the other side is used.
    pub fn is_dirty(&self, side: Side) -> bool {
        let may_be_written = side == Side::Device && self.gpu.as_ref().is_some_and(|it| it.writer.is_some());
        may_be_written || self.side(side).is_some_and(SideShadow::is_dirty)
    }

    pub fn may_change_silently(&self) -> bool {
        self.each_side().any(SideShadow::may_change_silently)
    }

    pub fn has_changed_silently(&self) -> bool {
        self.each_side().any(|own| {
            let silent = (0..own.groups.len()).filter(|&it| own.groups[it].may_change_silently());
            silent
                .map(|group| own.words_of(group))
                .any(|words| own.last_seen[words.clone()] != own.memory.words()[words])
        })
    }

    pub fn allows(&self, side: Side, group: usize, needed: Rights) -> bool {
        self.side(side).is_none_or(|own| own.groups[group].rights(self.is_dirty(side.other())) >= needed)
    }

    pub fn is_stale_throughout(&self, side: Side) -> bool {
        self.side(side).is_some_and(|own| {
            self.all_groups(side).all(|it| own.groups[it].has_stale || own.words_of(it).is_empty())
        })
    }

    pub fn protect(&mut self) {
        for side in Side::BOTH {
            let is_other_dirty = self.is_dirty(side.other());
            if let Some(own) = &mut self.sides[side] {
                own.protect(is_other_dirty);
            }
        }
    }

    /// Tags the words that changed in the open groups, and closes the groups that are not pinned.
    pub fn collect_writes(&mut self) {
        let is_unordered = self.is_dirty(Side::Host) && self.is_dirty(Side::Device);
        // What the host changed without a fault came after the last kernel.
        if self.is_dirty(Side::Device) {
            self.collect_gpu_writes();
        }
        for side in [Side::Device, Side::Host] {
            for group in self.all_groups(side) {
                self.collect_group(side, group);
            }
            self.set_edge_writer(side, None);
        }
        if is_unordered {
            self.overwrite(Side::Host, self.all_words(), Tag::NONE);
        }
    }

    fn collect_group(&mut self, side: Side, group: usize) {
        let Some(own) = &mut self.sides[side] else { return };
        let (Some(writer), words) = (own.groups[group].writer, own.words_of(group)) else { return };
        let is_pinned = own.groups[group].write_pins > 0;
        if !is_pinned {
            own.groups[group].writer = None;
        }
        let (old, new) = (&own.last_seen[words.clone()], &own.memory.words()[words.clone()]);
        if old == new {
            return;
        }
        for ((tag, old), new) in self.tags[words.clone()].iter_mut().zip(old).zip(new) {
            *tag = if old == new { *tag } else { writer.0 };
        }
        if is_pinned {
            own.accept_contents(words.clone());
        }
        self.note_write(side, &words);
        if is_pinned {
            self.forget_stale(side, group);
        }
    }

    fn forget_stale(&mut self, side: Side, group: usize) {
        let Some(words) =
            self.side(side).filter(|it| it.groups[group].has_stale).map(|it| it.words_of(group))
        else {
            return;
        };
        for tag in &mut self.tags[words.clone()] {
            *tag = if Tag(*tag).is_stale(side) { 0 } else { *tag };
        }
        self.is_uncertain = true;
        self.update_groups(&words);
    }

    /// This side is being written, so its stale words are forgotten wherever no fault would show the write.
    pub fn forget_stale_where_silent(&mut self, side: Side) {
        for group in self.all_groups(side) {
            if self.side(side).is_some_and(|own| own.groups[group].may_change_silently()) {
                self.forget_stale(side, group);
            }
        }
    }

    /// Lets writes to these groups run freely.
    pub fn open(&mut self, side: Side, groups: Range<usize>, writer: Tag) {
        if let Some(gpu) = &mut self.gpu {
            gpu.note_stale();
        }
        for group in groups.clone() {
            self.forget_stale(side, group);
        }
        if let Some(own) = &mut self.sides[side] {
            own.open(groups, writer);
        }
        self.forget_stale_where_silent(side);
        self.set_edge_writer(side, Some(writer));
    }

    /// Opens this group, and more ahead of a writer that sweeps the view.
    pub fn open_with_run_ahead(&mut self, side: Side, group: usize, writer: Tag) {
        if let Some(own) = self.side(side) {
            self.open(side, own.run_ahead(group, writer), writer);
        }
    }

    /// Opens a group for one instruction whose words are known, so that the other words stay stale.
    pub fn open_for_step(&mut self, side: Side, group: usize, words: Range<usize>, writer: Tag) {
        if let Some(own) = &mut self.sides[side] {
            own.open(group..group + 1, writer);
        }
        self.overwrite(side, words, writer);
        self.set_edge_writer(side, Some(writer));
    }

    /// After this, the next `collect_writes` cannot tell which side was written last, and forgets all tags.
    pub fn open_both_sides(&mut self, writer: Tag) {
        for side in Side::BOTH {
            self.open(side, self.all_groups(side), writer);
        }
    }

    /// Lets reads of these groups run freely until the next `trap_stale_reads`.
    pub fn allow_stale_reads(&mut self, side: Side, groups: Range<usize>) {
        let all = self.sides[side].iter_mut().flat_map(|own| &mut own.groups);
        for group in all.take(groups.end).skip(groups.start) {
            group.allows_stale_reads = true;
        }
    }

    pub fn trap_stale_reads(&mut self) {
        self.step_budget.refill();
        for own in self.sides.0.iter_mut().flatten() {
            for group in &mut own.groups {
                group.allows_stale_reads = false;
            }
        }
    }

    /// Takes a step from the budgets and returns true, if a single step would keep track of this group's stale words.
    pub fn spend_step(
        &mut self,
        side: Side,
        group: usize,
        writes: bool,
        of_process: &mut StepBudget,
    ) -> bool {
        let is_worth_it = self.side(side).is_some_and(|own| {
            own.groups[group].has_stale
                && !own.groups[group].allows_stale_reads
                && own.pages.group_bytes <= MAX_STEPPED_GROUP_BYTES
        });
        is_worth_it && self.step_budget.spend(of_process, writes)
    }

    /// Adds or removes a pin on the groups. What changes in them meanwhile is seen only if they are open too.
    pub fn count_pin(&mut self, side: Side, groups: Range<usize>, rights: Rights, change: i32) {
        for group in self.sides[side].iter_mut().flat_map(|own| &mut own.groups[groups.clone()]) {
            let count = if rights == Rights::Write { &mut group.write_pins } else { &mut group.read_pins };
            *count = count.saturating_add_signed(change);
        }
    }

    /// Returns how often the program has switched sides in this epoch.
    pub fn count_side_switch(&mut self, epoch: u64) -> u32 {
        self.side_switches =
            (epoch, if self.side_switches.0 == epoch { self.side_switches.1 + 1 } else { 1 });
        self.side_switches.1
    }

    pub fn set_edge_writer(&mut self, side: Side, writer: Option<Tag>) {
        if let Some(own) = &mut self.sides[side] {
            own.set_edge_writer(writer);
        }
    }

    /// These pinned words have changed in a way that is accounted for, so `collect_writes` will not tag them.
    pub fn accept_contents(&mut self, side: Side, words: &Range<usize>) {
        let Some(own) = &mut self.sides[side] else { return };
        for group in own.groups_over(words) {
            let of_group = own.words_of(group);
            if own.groups[group].writer.is_some() {
                own.accept_contents(of_group.start.max(words.start)..of_group.end.min(words.end));
            }
        }
    }
}
