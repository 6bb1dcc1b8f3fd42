//! Keeps track of which copy of a view is current, as mirrors are made, copied and freed.

use crate::engine::{Engine, Thread};
use crate::events::Agent;
use crate::shadow::block::{Block, CHUNK, WORD, pieces};
use crate::shadow::cells::{equal, update};
use crate::shadow::links::Link;
use crate::shadow::origin::{NO_ORIGIN, OriginId, Overwrite, Write, WriteKind, WriteStatus};
use crate::shadow::state::{STALE, UNINITIALIZED, UNSET, WATCHED};
use std::ops::Range;
use std::sync::Arc;

/// A new mirror is linked with at most this many other mirrors of its source.
const MOST_SIBLINGS: usize = 16;

impl Engine {
    /// Links a new mirror with `source`, which on a CPU would be the same memory.
    pub fn mirror(&mut self, mirror: usize, source: Range<usize>) {
        let bytes = mirror..mirror + source.len();
        let (Some(new), Some(old)) = (self.live_block_with(&bytes), self.live_block_with(&source)) else {
            return;
        };
        self.dissolve_manual_mirror(&new);
        self.dissolve_manual_mirror(&old);
        // The mirror of a padded subview has its elements at other offsets, so it is not linked.
        if source.is_empty() || new.range.len() >= source.len() + 8 {
            return;
        }
        let siblings = self.links(&old);
        let link = self.link(&old, source.clone(), &new, mirror);
        for (shared, sibling) in siblings.over(source.clone()).take(MOST_SIBLINGS) {
            self.link(&sibling.peer, sibling.range_in_peer(&shared), &new, link.in_peer(shared.start));
        }
        self.entry_mut(&new).name = self.entry(&old).name.clone();
        let made =
            self.origins.of_write(Write::new(WriteKind::MadeMirror, Some(new.allocated.clone()), old.space));
        for chunk in pieces(source, CHUNK) {
            let is_uniform = !old.has_any(chunk.clone(), STALE | UNINITIALIZED);
            for part in pieces(chunk, if is_uniform { CHUNK } else { old.granule() }) {
                let in_new = link.range_in_peer(&part);
                if old.has_any(part.clone(), STALE) {
                    new.set_stale(in_new, old.origin(part.start));
                } else if old.has_any(part.clone(), UNINITIALIZED)
                    || equal(old.data(part.clone()), new.data(in_new.clone()))
                {
                    old.watch(part);
                    new.watch(in_new);
                } else {
                    // The source is watched, so that a later write to it becomes the origin.
                    old.watch(part);
                    new.set_stale(in_new, made);
                }
            }
        }
    }

    pub(crate) fn link(
        &mut self,
        one: &Arc<Block>,
        bytes: Range<usize>,
        other: &Arc<Block>,
        start: usize,
    ) -> Link {
        let link = Link { bytes: bytes.clone(), peer: other.clone(), peer_start: start };
        let back = Link { bytes: link.range_in_peer(&bytes), peer: one.clone(), peer_start: bytes.start };
        Arc::make_mut(&mut self.entry_mut(one).links).add(link.clone());
        Arc::make_mut(&mut self.entry_mut(other).links).add(back);
        link
    }

    /// Makes two copies unrelated views, in which no byte is stale.
    pub(crate) fn unlink(&mut self, one: &Arc<Block>, other: &Arc<Block>) {
        for (block, peer) in [(one, other), (other, one)].into_iter().filter(|(it, _)| !it.is_freed()) {
            for link in self.links(block).all().iter().filter(|it| Arc::ptr_eq(&it.peer, peer)) {
                update(block.states(link.bytes.clone()), !STALE, WATCHED);
            }
            Arc::make_mut(&mut self.entry_mut(block).links).remove(peer);
        }
    }

    /// Removes the links of a block that is about to be freed.
    pub(crate) fn unlink_all(&mut self, block: &Arc<Block>) {
        if let Some([host, device]) = std::mem::take(&mut self.entry_mut(block).marks).wrapped {
            self.unlink(&host, &device);
        }
        self.entry_mut(block).dual_views.clear();
        for link in std::mem::take(&mut self.entry_mut(block).links).all() {
            Arc::make_mut(&mut self.entry_mut(&link.peer).links).remove(block);
            // The values that only this copy had are lost now, so they stay stale in the other copies.
            for chunk in pieces(link.bytes.clone(), CHUNK)
                .filter(|it| link.peer.has_any(link.range_in_peer(it), STALE))
            {
                for part in pieces(chunk, block.granule()).filter(|it| !block.has_any(it.clone(), STALE)) {
                    let in_peer = link.range_in_peer(&part);
                    if !self.differs(&link.peer, in_peer.clone(), block, part.start) {
                        update(link.peer.states(in_peer), !STALE, WATCHED);
                    }
                }
            }
        }
    }

    /// Follows a copy between linked bytes, which a CPU build would not make. Where the source is stale, the copy
    /// destroys newer data.
    pub(crate) fn copy_to_peer(
        &mut self,
        thread: &mut Thread,
        source: &Arc<Block>,
        bytes: Range<usize>,
        link: &Link,
        agent: Agent,
    ) {
        let target = &link.peer;
        if source.has_any(bytes.clone(), STALE) {
            self.adopt_uninstrumented_writes(thread, source, agent);
        }
        let mut overwrites: Vec<(OriginId, Option<OriginId>)> = Vec::new();
        for chunk in pieces(bytes, CHUNK) {
            let in_target = link.range_in_peer(&chunk);
            if !source.has_any(chunk.clone(), STALE) {
                let is_plain = !target.has_any(in_target.clone(), STALE | UNINITIALIZED);
                let differs = if source.has_any(chunk.clone(), UNINITIALIZED) {
                    source.has_lost_poison(chunk.start)
                } else {
                    is_plain && !equal(source.data(chunk.clone()), target.data(in_target.clone()))
                };
                if differs {
                    source.note_uninstrumented_writer();
                }
                source.watch(chunk);
                target.set_current(in_target, WATCHED);
                continue;
            }
            for part in pieces(chunk, source.granule()) {
                let (in_target, origin) = (link.range_in_peer(&part), source.origin(part.start));
                let lost = if !source.has_any(part.clone(), STALE) {
                    None
                } else if target.has_any(in_target.clone(), STALE) {
                    Some(origin)
                } else if !self.differs(source, part.clone(), target, in_target.start) {
                    None
                } else if let Some(&(_, known)) = overwrites.iter().rev().find(|it| it.0 == origin) {
                    known
                } else {
                    let lost = self.origin_of_overwrite(thread, target, in_target.start, origin, agent);
                    overwrites.push((origin, lost));
                    lost
                };
                let unset = source.state(part.start).get() & UNSET;
                target.set_current(in_target.clone(), unset | WATCHED);
                let Some(lost) = lost else {
                    update(source.states(part), !STALE, WATCHED);
                    continue;
                };
                // The fingerprints must be those of the bytes after the copy.
                for (to, from) in target.data(in_target.clone()).iter().zip(source.data(part.clone())) {
                    to.set(from.get());
                }
                target.set_stale(in_target, lost);
                source.replace_origin(part.start, lost);
            }
        }
    }

    /// Whether stale bytes of one word differ from the newest value, which `current` has from `start` on.
    pub(crate) fn differs(&self, stale: &Block, bytes: Range<usize>, current: &Block, start: usize) -> bool {
        let newest = start..start + bytes.len();
        let was_received =
            || self.origins.write(stale.origin(bytes.start)).is_some_and(|it| it.kind == WriteKind::Received);
        stale.data(bytes.clone()) != current.data(newest.clone())
            && !current.has_any(newest, UNINITIALIZED)
            && !(was_received() && current.has_its_fingerprint(start))
    }

    /// Returns the origin for bytes whose newest write a copy is about to destroy, or `None` if that may well be meant.
    fn origin_of_overwrite(
        &mut self,
        thread: &mut Thread,
        target: &Arc<Block>,
        address: usize,
        origin: OriginId,
        agent: Agent,
    ) -> Option<OriginId> {
        let write = self
            .origins
            .write(origin)
            .filter(|it| !self.may_reset_manual_mirror(target, address, it))?
            .clone();
        // Uninstrumented code may have written the source again, with the values that it had.
        let has_uninstrumented_writer = |(_, link): (_, &Link)| link.peer.has_uninstrumented_writer();
        if write.status == WriteStatus::Sent
            || self.links(target).over(address..address + 1).any(has_uninstrumented_writer)
        {
            return None;
        }
        let site = self.call_site_of(thread, agent);
        let counters = self.dual_view_at(target, address).map(|(_, counters)| counters);
        let was_marked = matches!(write.status, WriteStatus::Cleared | WriteStatus::LeftOutOfSync)
            || counters.is_some_and(|[own, _]| own > 0);
        if counters.is_some() && !was_marked && matches!(write.kind, WriteKind::Wrote | WriteKind::Received) {
            self.warn_of_overwritten_write(target, address, origin, &site);
        }
        let is_scratch = write.status == WriteStatus::OnStaleSide && !was_marked;
        (!is_scratch).then(|| {
            self.origins
                .of_write(Write { overwrite: Some(Overwrite { site: Some(site), was_marked }), ..write })
        })
    }

    /// Looks for stale words that uninstrumented code has written, and returns whether there are any. The whole block
    /// then counts as current, since such code may also have written values that were there already.
    pub(crate) fn adopt_uninstrumented_writes(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        agent: Agent,
    ) -> bool {
        let (links, mut origin) = (self.links(block), NO_ORIGIN);
        for chunk in pieces(block.range.clone(), CHUNK).filter(|it| block.has_any(it.clone(), STALE)) {
            for word in pieces(chunk, WORD).filter(|word| block.has_lost_fingerprint(word.start)) {
                if origin == NO_ORIGIN {
                    let site = self.call_site_of(thread, agent);
                    origin =
                        self.origins.of_write(Write::new(WriteKind::Uninstrumented, Some(site), block.space));
                }
                links.write(block, word, || origin);
            }
        }
        if origin != NO_ORIGIN {
            block.note_uninstrumented_writer();
            self.assume_current(block, block.range.clone());
        }
        origin != NO_ORIGIN
    }

    /// Takes these bytes as current, though other copies may differ.
    pub(crate) fn assume_current(&self, block: &Block, bytes: Range<usize>) {
        update(block.states(bytes.clone()), !STALE, WATCHED);
        for (shared, link) in self.links(block).over(bytes) {
            link.peer.watch(link.range_in_peer(&shared));
        }
    }

    /// Changes the origins that the writes to these bytes have left in the other copies.
    pub(crate) fn revise_writes(
        &mut self,
        block: &Block,
        bytes: Range<usize>,
        revise: impl Fn(&Write) -> Option<Write>,
    ) {
        let mut last = (NO_ORIGIN, NO_ORIGIN);
        for (shared, link) in self.links(block).over(bytes) {
            let peer = &link.peer;
            for chunk in pieces(shared, CHUNK).filter(|it| peer.has_any(link.range_in_peer(it), STALE)) {
                for word in
                    pieces(link.range_in_peer(&chunk), WORD).filter(|it| peer.has_any(it.clone(), STALE))
                {
                    let origin = peer.origin(word.start);
                    if origin != last.0 {
                        let write = self
                            .origins
                            .write(origin)
                            .filter(|it| it.space == block.space && it.overwrite.is_none());
                        last =
                            (origin, write.and_then(&revise).map_or(origin, |it| self.origins.of_write(it)));
                    }
                    peer.replace_origin(word.start, last.1);
                }
                // The next write must trap, since it gets an origin of its own.
                block.watch(chunk);
            }
        }
    }
}
