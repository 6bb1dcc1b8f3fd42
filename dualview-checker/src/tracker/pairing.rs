//! Which two allocations are one DualView.
//!
//! Only the copy before a sync says so for certain. To check a view before its first sync, the
//! order of one thread's allocations is read too:
//!
//! | Call | Allocations |
//! |---|---|
//! | constructor | the flags, `x` on the device, `x_mirror` on the host |
//! | `resize` | a namesake of the newer side, a `ViewCopy` kernel, that label with `_mirror` |
//! | `realloc`, or views that are wrapped later | `x`, `x_mirror` |
//! | the first `realloc` of a default-constructed one | the empty label, `_mirror`, the flags |

use super::{Tracker, View};
use crate::blocks::{AnyAddress, Block, Found, Kind};
use crate::findings::{Change, How};
use crate::guard::is_mapped;
use crate::ledger::{KeptByResize, Limit};
use crate::state::{BySide, Side, ViewId};
use crate::thread::{Newest, RecentAllocations, Thread};
use kokkoscope_common::Allocation;

impl Tracker {
    pub fn allocate(&mut self, thread: &mut Thread, allocation: Allocation<'_>) {
        let label = allocation.label.bytes();
        let block = Block::new(allocation);
        self.deallocate(thread, block.header());
        self.blocks.is_for_amd |= allocation.space.bytes().starts_with(b"HIP");
        self.blocks.insert(block);
        self.add_area(&block);
        // A kernel in the middle of a constructor or resize may make Kokkos grow its scratch space.
        if label.starts_with(b"Kokkos::") {
            return;
        }

        let (before, pair_before) = (thread.recent.newest, thread.recent.pair.take());
        let label_before = &thread.recent.newest_label[..];
        let mut kind = block.kind;
        if kind == Kind::Flags {
            self.counts.dual_views += 1;
            if let Some(id) =
                pair_before.filter(|&id| label_before == b"_mirror" && !self.view(id).owns_flags)
            {
                self.finish_first_realloc(id, block.header());
                // They start no constructor.
                kind = Kind::Other;
            } else if let Some(id) = pair_before.filter(|&id| self.view(id).flags.is_none()) {
                // Views that were just made are now wrapped.
                self.give_flags(id, block.header());
            }
        } else if label.strip_suffix(b"_mirror") == Some(label_before) {
            thread.recent.pair = before.and_then(|first| self.pair_with_mirror(thread, first, block));
        } else if let Some(id) = pair_before.filter(|&id| label == label_before && self.view(id).row == 0) {
            // Either of two mirrors may become the other side.
            self.forget_view(id);
        }

        let flags = before.filter(|before| before.kind == Kind::Flags).map(|flags| flags.header);
        let recent = &mut thread.recent;
        let (header, lost_a_side) = (block.header(), recent.lost_a_side.take());
        recent.newest = Some(Newest { header, kind, flags, lost_a_side, was_copied_into: false });
        recent.newest_label.clear();
        recent.newest_label.extend_from_slice(label);
    }

    pub fn deallocate(&mut self, thread: &mut Thread, header: AnyAddress) {
        let Some(block) = self.blocks.remove(header) else { return };
        thread.recent.newest.take_if(|newest| newest.header == header);
        if block.kind == Kind::Flags {
            thread.recent.lost_a_side = None;
            self.forget_flags(&block);
        } else if let Some((id, _)) = block.owner {
            let row = self.view(id).row;
            if row != 0 {
                thread.recent.lost_a_side = Some((row, self.view(id).kept_by_resize()));
                // A resize drops the old mirror once it has the new one.
                if let Some(new) = thread.recent.pair.filter(|&new| new != id && self.view(new).row == row) {
                    self.view(new).may_be_plain = false;
                }
            }
            thread.recent.pair.take_if(|pair| *pair == id);
            self.forget_view(id);
        }
        if let Some((guard, start)) = self.guard.as_mut().zip(block.area) {
            guard.areas.remove(start);
        }
    }

    fn pair_with_mirror(&mut self, thread: &Thread, newest: Newest, mirror: Block) -> Option<ViewId> {
        let first = *self.blocks.get(newest.header)?;
        let is_on_host = |block: &Block| block.kind == Kind::Host;
        if first.owner.is_some() || first.bytes != mirror.bytes || is_on_host(&first) == is_on_host(&mirror) {
            return None;
        }
        let side = if is_on_host(&first) { Side::Host } else { Side::Device };
        let mut headers = BySide([Some(mirror.header()); 2]);
        headers[side] = Some(first.header());
        let id = self.create(headers);

        let kept = self.of_replaced_view(&thread.recent, newest);
        let is_resized = newest.was_copied_into && kept.is_some();
        let (kept, is_of_namesake) = kept.unwrap_or_default();

        let is_constructed = !is_resized && newest.flags.is_some() && side == Side::Device;
        if let Some(flags) = if is_constructed { newest.flags } else { kept.flags } {
            self.give_flags(id, flags);
        }
        let view = self.view(id);
        view.owns_flags = is_constructed || kept.owns_flags && !is_of_namesake;
        view.is_guess = !is_constructed;
        view.may_be_plain = is_of_namesake && !is_constructed;
        view.owns_blocks = is_constructed || is_resized || kept.owns_blocks;
        view.last_change =
            Change { how: if is_resized { How::Resized } else { How::Created }, site: thread.site };
        if is_resized {
            view.state.mark(side);
        }
        if view.owns_blocks {
            self.counts.with_two_copies += 1;
            self.confirm_dual_view(id, &thread.recent.newest_label);
        }
        Some(id)
    }

    fn finish_first_realloc(&mut self, id: ViewId, flags: AnyAddress) {
        self.give_flags(id, flags);
        let view = self.view(id);
        (view.owns_flags, view.owns_blocks, view.is_guess, view.may_be_plain) = (true, true, false, false);
        if view.row == 0 {
            self.counts.with_two_copies += 1;
            self.confirm_dual_view(id, b"");
        }
    }

    fn give_flags(&mut self, id: ViewId, flags: AnyAddress) {
        let header_bytes = self.blocks.header_bytes();
        if let Some(block) = self.blocks.get_mut(flags)
            && block.kind == Kind::Flags
            && (self.guard.is_none() || is_mapped(block, header_bytes))
        {
            block.owner = Some((id, Side::Host));
            self.view(id).flags = Some(flags);
        }
    }

    /// What a new pair keeps of the DualView that it replaces. That is one which has just lost a
    /// side, or else the newest with the same label, and then the flag is set.
    fn of_replaced_view(
        &mut self,
        recent: &RecentAllocations,
        newest: Newest,
    ) -> Option<(KeptByResize, bool)> {
        let id = self.ledger.known(&recent.newest_label)?;
        // A `realloc` frees first, and a `resize` after its copy.
        let earlier = newest.lost_a_side.filter(|_| !newest.was_copied_into);
        let lost_a_side = [recent.lost_a_side, earlier].into_iter().flatten().find(|&(row, _)| row == id);
        let row = self.ledger.row(id);
        lost_a_side.map(|(_, kept)| (kept, false)).or((row.live_views > 0).then_some((row.kept, true)))
    }

    /// The view of a block that a DualView event names. A block without one gets half a view.
    #[inline]
    pub(super) fn view_of(&mut self, found: Found, side: Side, label: &[u8]) -> ViewId {
        let id = found.owner.map(|(id, _)| id).unwrap_or_else(|| {
            let mut headers = BySide::default();
            headers[side] = Some(found.header);
            self.create(headers)
        });
        if found.owner.is_some_and(|(_, known)| known != side) {
            self.stop_checking(id, Limit::OneCopy);
        }
        if found.offset > 0 && !self.view(id).owns_blocks {
            self.stop_checking(id, Limit::SharedAllocation);
        }
        if self.view(id).row == 0 {
            self.confirm_dual_view(id, label);
        }
        id
    }

    /// A sync has shown these to be the sides of one DualView, whatever was thought before.
    #[cold]
    pub(super) fn pair_by_sync(&mut self, sides: BySide<Found>, label: &[u8], bytes: u64) -> ViewId {
        let is_one_copy = sides[Side::Host].header == sides[Side::Device].header;
        let mut is_shared = !sides.0.iter().all(|side| side.is_covered_by(bytes));
        for found in sides.0 {
            let Some(block) = self.blocks.get(found.header).copied() else { continue };
            is_shared |= block.is_shared;
            let Some((id, _)) = block.owner else { continue };
            let view = self.view(id);
            is_shared |= view.is_paired() && !view.is_guess;
            self.stop_being_unpaired(id);
            self.take_back_findings(id);
            self.forget_view(id);
        }
        let id = self.create(BySide(sides.0.map(|side| Some(side.header))));
        if is_one_copy || is_shared {
            self.stop_checking(id, if is_one_copy { Limit::OneCopy } else { Limit::SharedAllocation });
        }
        self.confirm_dual_view(id, label);
        id
    }

    fn create(&mut self, headers: BySide<Option<AnyAddress>>) -> ViewId {
        let id = self.free_views.pop().unwrap_or_else(|| {
            self.views.push(View::default());
            self.views.len() as ViewId - 1
        });
        for side in Side::BOTH {
            if let Some(block) = headers[side].and_then(|header| self.blocks.get_mut(header)) {
                block.owner = Some((id, side));
                let view = &mut self.views[id as usize];
                view.limit = view.limit.or(block.is_shared.then_some(Limit::SharedAllocation));
            }
        }
        self.view(id).headers = headers;
        id
    }

    /// The view is a DualView: it gets a row in the report, and the rules apply if they can.
    #[cold]
    fn confirm_dual_view(&mut self, id: ViewId, label: &[u8]) {
        let view = &mut self.views[id as usize];
        view.row = self.ledger.id(label);
        view.is_checked = view.is_paired() && view.limit.is_none();
        let row = self.ledger.row(view.row);
        row.was_checked |= view.is_checked;
        match view.limit {
            Some(limit) => row.note(limit),
            None => row.unpaired += u64::from(!view.is_checked),
        }
        (row.live_views, row.kept) = (row.live_views + 1, view.kept_by_resize());
        if view.is_checked {
            self.start_watching(id, false);
        }
    }

    fn stop_being_unpaired(&mut self, id: ViewId) {
        let view = &self.views[id as usize];
        if view.row != 0 && !view.is_paired() && view.limit.is_none() {
            self.ledger.row(view.row).unpaired -= 1;
        }
    }

    pub(super) fn stop_checking(&mut self, id: ViewId, limit: Limit) {
        if self.view(id).limit.is_some() {
            return;
        }
        self.stop_being_unpaired(id);
        self.take_back_findings(id);
        self.stop_watching(id);
        let view = &mut self.views[id as usize];
        (view.is_checked, view.limit) = (false, Some(limit));
        if view.row != 0 {
            self.ledger.row(view.row).note(limit);
        }
        for header in view.headers.0.into_iter().flatten() {
            if let Some(block) = self.blocks.get_mut(header) {
                block.is_shared |= limit == Limit::SharedAllocation;
            }
        }
    }

    pub(super) fn forget_view(&mut self, id: ViewId) {
        self.stop_watching(id);
        if self.view(id).may_be_plain {
            self.take_back_findings(id);
        }
        let view = std::mem::take(self.view(id));
        // A thread may hold the id of a view that another thread has forgotten.
        if view.headers.0 == [None; 2] {
            return;
        }
        for header in view.headers.0.into_iter().flatten() {
            if let Some(block) = self.blocks.get_mut(header) {
                block.owner = None;
            }
        }
        if view.row != 0 {
            self.ledger.row(view.row).live_views -= 1;
        }
        self.free_views.push(id);
    }
}

impl View {
    fn kept_by_resize(&self) -> KeptByResize {
        KeptByResize { flags: self.flags, owns_flags: self.owns_flags, owns_blocks: self.owns_blocks }
    }

    fn is_paired(&self) -> bool {
        self.headers.0.iter().all(Option::is_some)
    }
}
