//! Which two allocations are one DualView.
//!
//! Only the copy before a sync says so for certain. To check a view before its first sync, the
//! order of one thread's allocations is read too:
//!
//! | Call | Allocations |
//! |---|---|
//! | constructor | the flags, `x` on the device, `x_mirror` on the host |
//! | `resize` | the label of the newer side, a `ViewCopy` kernel, that label with `_mirror` |
//! | `realloc`, or views that are wrapped later | `x`, `x_mirror` |
//! | the first `realloc` of a default-constructed one | the empty label, `_mirror`, the flags |

use super::thread::NewestAllocation;
use super::{Observer, Rules};
use crate::tracker::{
    AnyAddress, Block, BlockKind, BlockOffset, BySide, Change, ChangeKind, Id, KeptByResize, Limit, Side,
    ViewId,
};
use kokkoscope_common::Allocation;

impl<G: Observer> Rules<'_, G> {
    pub(super) fn allocate(&mut self, allocation: Allocation<'_>) {
        let label = allocation.label.bytes();
        let block = Block::new(allocation);
        self.deallocate(block.header());
        self.tracker.blocks.is_for_amd |= allocation.space.bytes().starts_with(b"HIP");
        self.tracker.blocks.insert(block);
        self.guard.allocated(self.tracker, &block);
        // A kernel in the middle of a constructor or resize may make Kokkos grow its scratch space.
        if label.starts_with(b"Kokkos::") {
            return;
        }

        let (before, pair_before) = (self.thread.recent.newest, self.thread.recent.pair.take());
        let (label_before, views) = (&self.thread.recent.newest_label[..], &self.tracker.views);
        let mut kind = block.kind;
        if kind == BlockKind::Flags {
            self.tracker.counts.dual_views += 1;
            if let Some(id) = pair_before.filter(|&id| label_before == b"_mirror" && !views[id].owns_flags) {
                self.finish_first_realloc(id, block.header());
                // These flags come after their sides, so the next allocation must not take them for its own.
                kind = BlockKind::Other;
            } else if let Some(id) = pair_before.filter(|&id| views[id].flags.is_none()) {
                // A DualView wraps the two views that were just made.
                self.give_flags(id, block.header());
            }
        } else if label.strip_suffix(b"_mirror") == Some(label_before) {
            if let Some(first) = before {
                self.thread.recent.pair = self.pair_with_mirror(first, block);
            }
        } else if let Some(id) = pair_before.filter(|&id| label == label_before && views[id].row == 0) {
            // Either of two mirrors may become the other side.
            self.remove_view(id);
        }

        let flags = before.filter(|before| before.kind == BlockKind::Flags).map(|flags| flags.header);
        let recent = &mut self.thread.recent;
        let (header, lost_a_side) = (block.header(), recent.lost_a_side.take());
        recent.newest = Some(NewestAllocation { header, kind, flags, lost_a_side, was_copied_into: false });
        recent.newest_label.clear();
        recent.newest_label.extend_from_slice(label);
    }

    pub fn deallocate(&mut self, header: AnyAddress) {
        let Some(block) = self.tracker.blocks.remove(header) else { return };
        let (recent, views) = (&mut self.thread.recent, &mut self.tracker.views);
        recent.newest.take_if(|newest| newest.header == header);
        if block.kind == BlockKind::Flags {
            recent.lost_a_side = None;
            self.forget_flags(&block);
        } else if let Some((id, _)) = block.owner {
            let row = views[id].row;
            if row != 0 {
                recent.lost_a_side = Some((row, views[id].kept_by_resize()));
                // A resize drops the old mirror once it has the new one.
                if let Some(new) = recent.pair.filter(|&new| new != id && views[new].row == row) {
                    views[new].may_be_plain = false;
                }
            }
            recent.pair.take_if(|pair| *pair == id);
            self.remove_view(id);
        }
        self.guard.freed(&block);
    }

    fn pair_with_mirror(&mut self, newest: NewestAllocation, mirror: Block) -> Option<ViewId> {
        let first = *self.tracker.blocks.get(newest.header)?;
        let is_on_host = |block: &Block| block.kind == BlockKind::Host;
        if first.owner.is_some() || first.bytes != mirror.bytes || is_on_host(&first) == is_on_host(&mirror) {
            return None;
        }
        let side = if is_on_host(&first) { Side::Host } else { Side::Device };
        let mut headers = BySide([Some(mirror.header()); 2]);
        headers[side] = Some(first.header());
        let id = self.add_view(headers);

        let replaced = self.replaced_view(newest);
        let is_resized = newest.was_copied_into && replaced.is_some();
        let ReplacedView { kept, is_known_by_label_only } = replaced.unwrap_or_default();

        let is_constructed = !is_resized && newest.flags.is_some() && side == Side::Device;
        if let Some(flags) = if is_constructed { newest.flags } else { kept.flags } {
            self.give_flags(id, flags);
        }
        let view = &mut self.tracker.views[id];
        view.owns_flags = is_constructed || kept.owns_flags && !is_known_by_label_only;
        view.is_guess = !is_constructed;
        view.may_be_plain = is_known_by_label_only && !is_constructed;
        view.owns_blocks = is_constructed || is_resized || kept.owns_blocks;
        let kind = if is_resized { ChangeKind::Resized } else { ChangeKind::Created };
        view.last_change = Change { kind, scope: self.thread.scope };
        if is_resized {
            view.marks.mark(side);
        }
        if view.owns_blocks {
            self.tracker.counts.with_two_copies += 1;
            let row = self.tracker.rows.id(&self.thread.recent.newest_label);
            self.confirm_dual_view(id, row);
        }
        Some(id)
    }

    fn finish_first_realloc(&mut self, id: ViewId, flags: AnyAddress) {
        self.give_flags(id, flags);
        let view = &mut self.tracker.views[id];
        (view.owns_flags, view.owns_blocks, view.is_guess, view.may_be_plain) = (true, true, false, false);
        if view.row == 0 {
            self.tracker.counts.with_two_copies += 1;
            let row = self.tracker.rows.id(b"");
            self.confirm_dual_view(id, row);
        }
    }

    fn give_flags(&mut self, id: ViewId, flags: AnyAddress) {
        let header_bytes = self.tracker.blocks.header_bytes();
        if let Some(block) = self.tracker.blocks.get_mut(flags)
            && block.kind == BlockKind::Flags
            && self.guard.accepts_flags(block, header_bytes)
        {
            block.owner = Some((id, Side::Host));
            self.tracker.views[id].flags = Some(flags);
        }
    }

    /// Sides that outlive their DualView are plain views, and neither is stale.
    fn forget_flags(&mut self, block: &Block) {
        let Some((id, _)) = block.owner else { return };
        let view = &mut self.tracker.views[id];
        if view.flags != Some(block.header()) {
            return;
        }
        view.flags = None;
        if view.owns_flags {
            view.marks.sync();
            self.guard.unwatch(id);
        }
    }

    /// A new pair replaces the DualView that has just lost a side, or else the newest with the same label.
    fn replaced_view(&mut self, newest: NewestAllocation) -> Option<ReplacedView> {
        let recent = &self.thread.recent;
        let id = self.tracker.rows.known(&recent.newest_label)?;
        // A `realloc` frees first, and a `resize` after its copy.
        let earlier = newest.lost_a_side.filter(|_| !newest.was_copied_into);
        let lost_a_side = [recent.lost_a_side, earlier].into_iter().flatten().find(|&(row, _)| row == id);
        let row = self.tracker.rows.row(id);
        match lost_a_side {
            Some((_, kept)) => Some(ReplacedView { kept, is_known_by_label_only: false }),
            None if row.live_views > 0 => Some(ReplacedView { kept: row.kept, is_known_by_label_only: true }),
            None => None,
        }
    }

    /// The view of a block that a DualView event names. A block without a view gets one that has only this side.
    #[inline]
    pub(super) fn view_of(&mut self, found: BlockOffset, side: Side, label: &[u8]) -> ViewId {
        let id = found.owner.map(|(id, _)| id).unwrap_or_else(|| {
            let mut headers = BySide::default();
            headers[side] = Some(found.header);
            self.add_view(headers)
        });
        if found.owner.is_some_and(|(_, known)| known != side) {
            self.stop_checking(id, Limit::OneCopy);
        }
        if found.offset > 0 && !self.tracker.views[id].owns_blocks {
            self.stop_checking(id, Limit::SharedAllocation);
        }
        if self.tracker.views[id].row == 0 {
            let row = self.tracker.rows.id(label);
            self.confirm_dual_view(id, row);
        }
        id
    }

    /// A sync has shown these blocks to be the sides of one DualView, whatever was guessed before.
    #[cold]
    pub(super) fn pair_by_sync(&mut self, sides: BySide<BlockOffset>, row: Id, bytes: u64) -> ViewId {
        let is_one_copy = sides[Side::Host].header == sides[Side::Device].header;
        let mut is_shared = !sides.0.iter().all(|side| side.is_covered_by(bytes));
        for found in sides.0 {
            let Some(block) = self.tracker.blocks.get(found.header).copied() else { continue };
            is_shared |= block.is_shared;
            let Some((id, _)) = block.owner else { continue };
            let view = &self.tracker.views[id];
            is_shared |= view.is_paired() && !view.is_guess;
            self.uncount_unpaired(id);
            self.tracker.retract_findings(id);
            self.remove_view(id);
        }
        let id = self.add_view(BySide(sides.0.map(|side| Some(side.header))));
        if is_one_copy || is_shared {
            self.stop_checking(id, if is_one_copy { Limit::OneCopy } else { Limit::SharedAllocation });
        }
        self.confirm_dual_view(id, row);
        id
    }

    fn add_view(&mut self, headers: BySide<Option<AnyAddress>>) -> ViewId {
        let id = self.tracker.views.insert(headers);
        for side in Side::BOTH {
            if let Some(block) = headers[side].and_then(|header| self.tracker.blocks.get_mut(header)) {
                block.owner = Some((id, side));
                if block.is_shared {
                    self.tracker.views[id].limit.get_or_insert(Limit::SharedAllocation);
                }
            }
        }
        id
    }

    /// The view has proved to be a DualView, so it gets its row in the report, and the rules apply if they can.
    #[cold]
    fn confirm_dual_view(&mut self, id: ViewId, row: Id) {
        let view = &mut self.tracker.views[id];
        view.row = row;
        view.is_checked = view.is_paired() && view.limit.is_none();
        let row = self.tracker.rows.row(row);
        row.was_checked |= view.is_checked;
        match view.limit {
            Some(limit) => row.note(limit),
            None => row.unpaired += u64::from(!view.is_checked),
        }
        (row.live_views, row.kept) = (row.live_views + 1, view.kept_by_resize());
        if view.is_checked {
            self.guard.watch(self.tracker, id, false);
        }
    }

    fn uncount_unpaired(&mut self, id: ViewId) {
        let view = &self.tracker.views[id];
        if view.row != 0 && !view.is_paired() && view.limit.is_none() {
            self.tracker.rows.row(view.row).unpaired -= 1;
        }
    }

    pub(super) fn stop_checking(&mut self, id: ViewId, limit: Limit) {
        if self.tracker.views[id].limit.is_some() {
            return;
        }
        self.uncount_unpaired(id);
        self.tracker.retract_findings(id);
        self.guard.unwatch(id);
        let view = &mut self.tracker.views[id];
        (view.is_checked, view.limit) = (false, Some(limit));
        if view.row != 0 {
            self.tracker.rows.row(view.row).note(limit);
        }
        for header in view.headers.0.into_iter().flatten() {
            if let Some(block) = self.tracker.blocks.get_mut(header) {
                block.is_shared |= limit == Limit::SharedAllocation;
            }
        }
    }

    pub(super) fn remove_view(&mut self, id: ViewId) {
        self.guard.unwatch(id);
        self.tracker.remove_view(id);
    }
}

/// The DualView whose sides a new pair of allocations replaces.
#[derive(Default)]
struct ReplacedView {
    kept: KeptByResize,
    is_known_by_label_only: bool,
}
