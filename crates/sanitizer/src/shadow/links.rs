//! A *link* joins the bytes of two allocations that would be the same memory in a build without a GPU.

use super::block::Block;
use super::origin::OriginId;
use super::state::{STALE, TRAPS_WRITE};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub struct Link {
    pub bytes: Range<usize>,
    pub peer: Arc<Block>,
    /// Where `bytes` start in the peer.
    pub peer_start: usize,
}

impl Link {
    #[inline]
    pub fn in_peer(&self, address: usize) -> usize {
        address - self.bytes.start + self.peer_start
    }

    #[inline]
    pub fn range_in_peer(&self, bytes: &Range<usize>) -> Range<usize> {
        self.in_peer(bytes.start)..self.in_peer(bytes.end)
    }
}

/// The links of one allocation, sorted by their start.
#[derive(Clone, Default)]
pub struct Links {
    all: Vec<Link>,
    longest: usize,
}

impl Links {
    pub fn add(&mut self, link: Link) {
        self.longest = self.longest.max(link.bytes.len());
        self.all.insert(self.all.partition_point(|it| it.bytes.start <= link.bytes.start), link);
    }

    pub fn remove(&mut self, peer: &Arc<Block>) {
        self.all.retain(|link| !Arc::ptr_eq(&link.peer, peer));
    }

    pub fn all(&self) -> &[Link] {
        &self.all
    }

    /// Yields each link over some of these bytes, with the bytes that it covers.
    #[inline]
    pub fn over(&self, bytes: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Link)> {
        let first = self.all.partition_point(|it| it.bytes.start + self.longest <= bytes.start);
        let near = self.all[first..].iter().take_while(move |it| it.bytes.start < bytes.end);
        near.map(move |it| (bytes.start.max(it.bytes.start)..bytes.end.min(it.bytes.end), it))
            .filter(|(shared, _)| !shared.is_empty())
    }

    /// Returns the link that joins all these bytes with the peer's from `peer_start` on.
    pub fn to(&self, bytes: &Range<usize>, peer_start: usize) -> Option<&Link> {
        let is_it = |(shared, link): &(_, &Link)| shared == bytes && link.in_peer(bytes.start) == peer_start;
        self.over(bytes.clone()).find(is_it).map(|(_, link)| link)
    }

    /// Returns the copy that has the newest value of a byte, and the byte's address there.
    pub fn current(&self, address: usize) -> Option<(&Arc<Block>, usize)> {
        let copies = self.over(address..address + 1).map(|(_, link)| (&link.peer, link.in_peer(address)));
        copies.into_iter().find(|(peer, address)| peer.state(*address).get() & STALE == 0)
    }

    /// Makes these bytes of `block` current, and stale in its other copies. `self` must be the block's links. No lock
    /// is needed.
    #[inline]
    pub fn write(&self, block: &Block, bytes: Range<usize>, origin: impl FnOnce() -> OriginId) {
        if !block.has_any(bytes.clone(), TRAPS_WRITE) {
            return;
        }
        block.set_current(bytes.clone(), 0);
        let mut links = self.over(bytes).peekable();
        if links.peek().is_some() {
            let origin = origin();
            for (shared, link) in links {
                link.peer.set_stale(link.range_in_peer(&shared), origin);
            }
        }
    }
}
