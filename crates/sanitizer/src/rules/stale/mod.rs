//! `stale-mirror`, `stale-read`, `unmarked-write` and `discarded-update`: a read gives another value than it would on a
//! CPU, where a view and its mirror are one.
//!
//! The first write after a copy makes the other copies of those bytes stale. Reading a stale byte is an error only if
//! the newest value differs or is lost, since programs do read old mirrors whose values are still right.
//!
//! This file checks the reads. `mirrors`, `dual_view` and `manual_mirrors` follow the events that make bytes stale or
//! current, and `wording` names the rule and the fix.

mod dual_view;
mod manual_mirrors;
mod mirrors;
mod wording;

use crate::call_site::CallSite;
use crate::engine::{Engine, Thread};
use crate::events::Access;
use crate::reports::Key;
use crate::shadow::block::{Block, CHUNK, pieces};
use crate::shadow::origin::{NO_ORIGIN, OriginId, Write, WriteKind};
use crate::shadow::state::STALE;
use std::ops::Range;
use std::sync::Arc;
use wording::{DualViewFacts, StaleRead};

impl Engine {
    /// Returns whether the read has a finding.
    pub(crate) fn check_stale(&mut self, thread: &mut Thread, block: &Arc<Block>, access: &Access) -> bool {
        // Most reads that come here are not stale, and are spared the lookup of the block's links.
        if !block.has_any(access.bytes.clone(), STALE) {
            return false;
        }
        let Some(address) = self.first_difference(block, access.bytes.clone()) else { return false };
        if self.is_filled_by_uninstrumented_code(thread, block, address, access) {
            return false;
        }
        if self.entry(block).manual_mirror.is_some() {
            return self.check_manual_mirror(thread, block, address, access);
        }
        let (origin, is_resize) = (block.origin(address), self.is_resizing(thread));
        let dual_view = self.dual_view_facts(block, address);
        // The stale elements that `resize` copies from a plain mirror are mostly overwritten by the next copy.
        if is_resize && dual_view.is_none() {
            return true;
        }
        let check = dual_view.as_ref().map_or("stale", DualViewFacts::marks_as_text);
        let key = Self::key(check, access.agent, Some(block), origin);
        if !self.reports.count(&key) {
            let site = self.call_site_of(thread, access.agent);
            let read = self.stale_read(block, address, origin, &site);
            self.reports.add(key, || StaleRead { dual_view, is_resize, ..read }.draft(access.agent));
        }
        true
    }

    /// Whether code that is not instrumented has filled the view for this read.
    fn is_filled_by_uninstrumented_code(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        address: usize,
        access: &Access,
    ) -> bool {
        // One search of the whole view in each generation keeps a loop of stale reads linear.
        let generation = self.generation;
        let is_due = self.entry_mut(block).searched.replace(generation) != Some(generation);
        if !is_due && !block.has_lost_fingerprint(address) {
            return false;
        }
        let reader = Self::key("uninstrumented", access.agent, Some(block), NO_ORIGIN);
        if self.adopt_uninstrumented_writes(thread, block, access.agent) {
            self.reads_after_uninstrumented.insert(reader);
            return true;
        }
        // Uninstrumented code has filled the view for this read before, and may now have written the same values again.
        let has_followed_before = self.reads_after_uninstrumented.contains(&reader);
        if has_followed_before {
            self.assume_current(block, block.range.clone());
        }
        has_followed_before
    }

    /// A sync is about to put older values over a write that was never marked.
    pub(crate) fn warn_of_overwritten_write(
        &mut self,
        block: &Arc<Block>,
        address: usize,
        origin: OriginId,
        sync: &CallSite,
    ) {
        let key = Key::new("overwritten", sync.stack.digest(), Some(block.label.clone()), origin);
        if !self.reports.count(&key) {
            let read = self.stale_read(block, address, origin, sync);
            self.reports.add(key, || read.draft_of_overwriting());
        }
    }

    fn stale_read<'a>(
        &self,
        block: &'a Block,
        address: usize,
        origin: OriginId,
        site: &'a CallSite,
    ) -> StaleRead<'a> {
        let write = self.origins.write(origin).cloned().unwrap_or(Write::new(
            WriteKind::Uninstrumented,
            None,
            block.space,
        ));
        let has_current_copy = self.entry(block).links.current(address).is_some();
        let name = self.entry(block).name.clone();
        StaleRead { block, address, name, site, write, has_current_copy, dual_view: None, is_resize: false }
    }

    /// Returns `None` unless the byte and the copy that has its newest value are the sides of one DualView.
    fn dual_view_facts(&self, block: &Block, address: usize) -> Option<DualViewFacts> {
        let (part, [own, other]) = self.dual_view_at(block, address)?;
        let is_other_side = |(peer, address): (&Arc<Block>, usize)| {
            self.dual_view_at(peer, address)
                .is_some_and(|(theirs, _)| Arc::ptr_eq(&theirs.flags, &part.flags))
        };
        let own_mark = self.entry(&part.flags).marks.sites[part.side].clone();
        let facts =
            DualViewFacts { is_other_marked: other > 0, is_overruled: other > 0 && own > other, own_mark };
        self.entry(block).links.current(address).is_none_or(is_other_side).then_some(facts)
    }

    /// Returns the first stale byte that differs from the newest value. The stale bytes before it become current.
    fn first_difference(&self, block: &Block, bytes: Range<usize>) -> Option<usize> {
        let links = &self.entry(block).links;
        for chunk in pieces(bytes, CHUNK).filter(|it| block.has_any(it.clone(), STALE)) {
            for part in pieces(chunk, block.granule()).filter(|it| block.has_any(it.clone(), STALE)) {
                for address in part.clone().filter(|&it| block.state(it).get() & STALE != 0) {
                    let Some((peer, in_peer)) = links.current(address) else { return Some(address) };
                    if self.differs(block, address..address + 1, peer, in_peer) {
                        return Some(address);
                    }
                }
                self.assume_current(block, part);
            }
        }
        None
    }
}
