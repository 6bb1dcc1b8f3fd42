//! The protection of one allocation's pages, in *page groups* of equal size.
//!
//! A group is one page for a view of up to 1 MiB, and 1/256 of a larger view.

use super::access::Rights;
use super::host::PAGE;
use kokkoscope_common::lock;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// This bounds the faults of one pass over a view.
const MAX_GROUPS: usize = 256;
/// A DualView takes up to two of these.
const MAX_ALLOCATIONS: usize = 12_288;
/// Each change of protection along the addresses adds a mapping. Linux allows a process 65,530 by default.
const MAX_MAPPINGS: usize = 40_000;

/// The start and end of all `Pages`, for use without a lock. The end of a free slot is 0.
static SLOTS: [[AtomicUsize; 2]; MAX_ALLOCATIONS] =
    [const { [const { AtomicUsize::new(0) }; 2] }; MAX_ALLOCATIONS];
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
static FREE_SLOTS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static MAPPINGS: AtomicUsize = AtomicUsize::new(0);
/// How often pages were unprotected for good.
static RELEASES: AtomicUsize = AtomicUsize::new(0);

fn protect(pages: Range<usize>, rights: Rights) -> bool {
    // SAFETY: the pages lie within a live view, and a fault on them is handled.
    pages.is_empty() || unsafe { libc::mprotect(pages.start as *mut _, pages.len(), rights as _) == 0 }
}

/// Dropping this unprotects the pages.
pub struct Pages {
    slot: usize,
    range: Range<usize>,
    pub group_bytes: usize,
    current: Vec<Rights>,
    mappings: usize,
    /// The process has too many mappings, and the pages stay unprotected.
    pub has_failed: bool,
}

impl Pages {
    pub fn new(range: Range<usize>) -> Option<Self> {
        let unused =
            || SLOTS_USED.fetch_update(SeqCst, SeqCst, |used| (used < MAX_ALLOCATIONS).then_some(used + 1));
        let slot = lock(&FREE_SLOTS).pop().or_else(|| unused().ok())?;
        SLOTS[slot][0].store(range.start, SeqCst);
        SLOTS[slot][1].store(range.end, SeqCst);
        let group_bytes = range.len().div_ceil(MAX_GROUPS).max(1).next_multiple_of(*PAGE);
        let current = vec![Rights::Write; range.len().div_ceil(group_bytes)];
        Some(Self { slot, range, group_bytes, current, mappings: 0, has_failed: false })
    }

    pub fn groups(&self) -> usize {
        self.current.len()
    }

    /// `wanted` gets each group's number and its present rights.
    pub fn set(&mut self, wanted: impl Fn(usize, Rights) -> Rights) {
        let mut new = [Rights::Write; MAX_GROUPS];
        let new = &mut new[..self.current.len()];
        for (group, (new, &current)) in new.iter_mut().zip(&self.current).enumerate() {
            *new = wanted(group, current);
        }
        if self.has_failed || self.current == new {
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

    /// Makes one system call for each run of equal rights that has a change. Returns false if one fails.
    fn change_to(&mut self, new: &[Rights]) -> bool {
        let address = |group: usize| (self.range.start + group * self.group_bytes).min(self.range.end);
        let (mut end, mut succeeded) = (0, true);
        for run in new.chunk_by(PartialEq::eq) {
            let mut changed = (end..end + run.len()).filter(|&group| self.current[group] != run[0]);
            end += run.len();
            let Some(first) = changed.next() else { continue };
            let last = changed.next_back().unwrap_or(first);
            if !protect(address(first)..address(last + 1), run[0]) {
                succeeded = false;
                break;
            }
        }
        self.current.copy_from_slice(new);
        succeeded
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.change_to(&[Rights::Write; MAX_GROUPS][..self.current.len()]);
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

/// Unprotects all views when no more events will come. This takes no lock.
pub fn unprotect_all() {
    for pages in all() {
        protect(pages, Rights::Write);
    }
    RELEASES.fetch_add(1, SeqCst);
}

/// Unprotects the view at a fault that cannot be judged, and returns whether there is one. This takes no lock.
pub fn unprotect_around(address: usize) -> bool {
    let Some(pages) = all().find(|pages| pages.contains(&address)) else { return false };
    protect(pages, Rights::Write)
}

pub fn releases_so_far() -> usize {
    RELEASES.load(SeqCst)
}
