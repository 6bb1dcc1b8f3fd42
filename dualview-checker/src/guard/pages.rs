//! The protection of one allocation's pages, in zones of equal size.

use super::access::Rights;
use super::memory::PAGE;
use kokkoscope_common::lock;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// It bounds the faults for one pass over a view.
const MAX_ZONES: usize = 256;
const MAX_ALLOCATIONS: usize = 12_288;
/// Each change of protection along the addresses adds a mapping. Linux allows a process 65,530 by default.
const MAX_MAPPINGS: usize = 40_000;

/// The start and end of all `Pages`, for use without a lock. The end of a free slot is 0.
static SLOTS: [[AtomicUsize; 2]; MAX_ALLOCATIONS] =
    [const { [const { AtomicUsize::new(0) }; 2] }; MAX_ALLOCATIONS];
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
static FREE_SLOTS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static MAPPINGS: AtomicUsize = AtomicUsize::new(0);
/// How often pages were opened for good.
static RELEASES: AtomicUsize = AtomicUsize::new(0);

fn protect(pages: Range<usize>, rights: Rights) -> bool {
    // SAFETY: the pages lie within a live view, and a fault on them is handled.
    pages.is_empty() || unsafe { libc::mprotect(pages.start as *mut _, pages.len(), rights as _) == 0 }
}

/// Dropping it opens the pages.
pub struct Pages {
    slot: usize,
    range: Range<usize>,
    pub zone_bytes: usize,
    now: Vec<Rights>,
    mappings: usize,
    /// The process has too many mappings, and the pages stay open.
    pub has_failed: bool,
}

impl Pages {
    pub fn new(range: Range<usize>) -> Option<Self> {
        let unused =
            || SLOTS_USED.fetch_update(SeqCst, SeqCst, |used| (used < MAX_ALLOCATIONS).then_some(used + 1));
        let slot = lock(&FREE_SLOTS).pop().or_else(|| unused().ok())?;
        SLOTS[slot][0].store(range.start, SeqCst);
        SLOTS[slot][1].store(range.end, SeqCst);
        let zone_bytes = range.len().div_ceil(MAX_ZONES).max(1).next_multiple_of(*PAGE);
        let now = vec![Rights::Write; range.len().div_ceil(zone_bytes)];
        Some(Self { slot, range, zone_bytes, now, mappings: 0, has_failed: false })
    }

    pub fn zones(&self) -> usize {
        self.now.len()
    }

    /// `wanted` gets each zone's number and its present rights.
    pub fn set(&mut self, wanted: impl Fn(usize, Rights) -> Rights) {
        let mut new = [Rights::Write; MAX_ZONES];
        let new = &mut new[..self.now.len()];
        (new.iter_mut().zip(&self.now).enumerate()).for_each(|(zone, (new, &now))| *new = wanted(zone, now));
        if self.has_failed || self.now == new {
            return;
        }
        let mappings = new.chunk_by(PartialEq::eq).count() + 1;
        let others = MAPPINGS.fetch_add(mappings.wrapping_sub(self.mappings), SeqCst) - self.mappings;
        self.mappings = mappings;
        self.has_failed = others + mappings > MAX_MAPPINGS || !self.change_to(new);
        if self.has_failed {
            protect(self.range.clone(), Rights::Write);
        }
    }

    fn change_to(&mut self, new: &[Rights]) -> bool {
        let address = |zone: usize| (self.range.start + zone * self.zone_bytes).min(self.range.end);
        let mut end = 0;
        let succeeded = new.chunk_by(PartialEq::eq).all(|run| {
            let zones = end..end + run.len();
            end = zones.end;
            let mut changed = zones.filter(|&zone| self.now[zone] != run[0]);
            changed.next().is_none_or(|first| {
                protect(address(first)..address(changed.next_back().unwrap_or(first) + 1), run[0])
            })
        });
        self.now.copy_from_slice(new);
        succeeded
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.change_to(&[Rights::Write; MAX_ZONES][..self.now.len()]);
        RELEASES.fetch_add(1, SeqCst);
        SLOTS[self.slot][1].store(0, SeqCst);
        MAPPINGS.fetch_sub(self.mappings, SeqCst);
        lock(&FREE_SLOTS).push(self.slot);
    }
}

/// A slot that changes hands meanwhile is empty.
fn all() -> impl Iterator<Item = Range<usize>> {
    SLOTS[..SLOTS_USED.load(SeqCst)].iter().map(|[start, end]| {
        let range = (end.load(SeqCst), start.load(SeqCst));
        if end.load(SeqCst) == range.0 { range.1..range.0 } else { 0..0 }
    })
}

/// For when no more events will come. It takes no lock.
pub fn open_all() {
    all().for_each(|pages| _ = protect(pages, Rights::Write));
    RELEASES.fetch_add(1, SeqCst);
}

/// For a fault that cannot be judged: opens the allocation at this address, if it is ours. It takes no lock.
pub fn open_around(address: usize) -> bool {
    all().find(|pages| pages.contains(&address)).is_some_and(|pages| protect(pages, Rights::Write))
}

pub fn releases_so_far() -> usize {
    RELEASES.load(SeqCst)
}
