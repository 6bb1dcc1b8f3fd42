//! Keeps a lack of memory from ending the application, as a failed allocation in Rust would.
//!
//! When a report on what the tool has stored would no longer fit, memory is short and its tables take no
//! new labels. If it still grows, or an allocation fails, it gets no more events and lives on a reserve.

#![allow(unsafe_code)]

pub mod heap;
mod reserve;

use crate::runtime::{entry, stdio};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize, Ordering::Relaxed};

/// A report takes about four times the memory of the tables that it is made from. This leaves a margin.
const REPORT_FACTOR: usize = 8;
const GROWTH_STEP: usize = 256 << 10;

const UNDECIDED: u8 = 0;
const OWN_HEAP: u8 = 1;
const SYSTEM_HEAP: u8 = 2;
/// The first allocation decides which heap is used. A program that only uses the kit, as the command does, keeps
/// `malloc`.
static HEAP: AtomicU8 = AtomicU8::new(UNDECIDED);
static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);
/// When to check again that a report would fit.
static CHECK_AT: AtomicUsize = AtomicUsize::new(usize::MAX);
static REPORTS_UNDER_WAY: AtomicU32 = AtomicU32::new(0);
static IS_SHORT: AtomicBool = AtomicBool::new(false);
/// Enough memory to end an event and to warn, should the application take all else. No byte is reused.
static LAST_RESORT: [AtomicU8; 1 << 20] = [const { AtomicU8::new(0) }; 1 << 20];

#[cfg_attr(feature = "allocator", global_allocator)]
#[allow(dead_code, reason = "without the feature, nothing uses it")]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Call before a tool's first allocation.
pub fn use_own_heap() {
    decide_on(OWN_HEAP);
}

#[cold]
fn decide_on(heap: u8) -> u8 {
    HEAP.compare_exchange(UNDECIDED, heap, Relaxed, Relaxed).err().unwrap_or(heap)
}

#[inline]
fn uses_system_heap() -> bool {
    match HEAP.load(Relaxed) {
        UNDECIDED => decide_on(SYSTEM_HEAP) == SYSTEM_HEAP,
        heap => heap == SYSTEM_HEAP,
    }
}

// SAFETY: every block is from the one heap that is in use, or a part of `LAST_RESORT` that is handed out once.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if uses_system_heap() {
            // SAFETY: the caller's promises are passed on, as they are below.
            return unsafe { System.alloc(layout) };
        }
        let block = heap::allocate(layout);
        let block = if block.is_null() { allocate_from_reserve(layout) } else { block };
        count_growth(layout.size());
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see `alloc`. The new size is valid with this alignment.
        unsafe {
            if uses_system_heap() {
                return System.realloc(block, layout, size);
            }
            let new = Layout::from_size_align_unchecked(size, layout.align());
            let resized = if is_last_resort(block) { null_mut() } else { heap::resize(block, layout, new) };
            if !resized.is_null() {
                HELD_BYTES.fetch_sub(layout.size(), Relaxed);
                count_growth(size);
                return resized;
            }
            let moved = self.alloc(new);
            if !moved.is_null() {
                moved.copy_from(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see `alloc`.
        unsafe {
            if uses_system_heap() {
                return System.dealloc(block, layout);
            }
            HELD_BYTES.fetch_sub(layout.size(), Relaxed);
            if !is_last_resort(block) {
                heap::free(block, layout);
            }
        }
    }
}

fn is_last_resort(block: *mut u8) -> bool {
    LAST_RESORT.as_ptr_range().contains(&block.cast_const().cast())
}

pub(crate) fn give_up_reserve() {
    reserve::resize(0);
}

#[cold]
fn allocate_from_reserve(layout: Layout) -> *mut u8 {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    give_up_reserve();
    let block = heap::allocate(layout);
    entry::stop_events();
    announce_shortage();
    if !block.is_null() {
        return block;
    }
    let bytes = layout.size() + layout.align();
    let taken = LAST_RESORT.get(TAKEN.fetch_add(bytes, Relaxed)..).and_then(|rest| rest.get(..bytes));
    taken.map_or(null_mut(), |it| it.as_ptr().map_addr(|at| at.next_multiple_of(layout.align())) as *mut u8)
}

#[inline]
fn count_growth(bytes: usize) {
    let held = HELD_BYTES.fetch_add(bytes, Relaxed) + bytes;
    if held > CHECK_AT.load(Relaxed) && REPORTS_UNDER_WAY.load(Relaxed) == 0 {
        check_room(held);
    }
}

#[cold]
fn check_room(held: usize) {
    let check_at = held + held / 4 + GROWTH_STEP;
    CHECK_AT.store(check_at, Relaxed);
    // Half of the room stays with the application.
    let for_report = REPORT_FACTOR * check_at;
    if !(reserve::limits_allow(2 * for_report) && reserve::resize(reserve::MOST_BYTES.min(2 * for_report))) {
        if is_short() {
            entry::stop_events();
        }
        announce_shortage();
    }
}

fn announce_shortage() {
    if !IS_SHORT.swap(true, Relaxed) {
        stdio::warn(
            "memory is running out; the tool keeps less detail from here on, or none if it gets worse",
        );
    }
}

/// Whether a report on more than the tool holds might not fit, or the reserve was spent.
pub fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// How many entries a table may have now, if it may have `usual` with enough memory.
pub fn table_limit(usual: usize) -> usize {
    if is_short() { usual.min(256) } else { usual }
}

/// Call when the tool starts.
pub(crate) fn prepare() {
    if cfg!(feature = "allocator") {
        check_room(0);
    }
}

/// Runs a report, whose memory is given back and so needs no check. `None` if it might not fit.
pub(crate) fn with_room_for_report<R>(report: impl FnOnce() -> R) -> Option<R> {
    if !reserve::can_map(REPORT_FACTOR * HELD_BYTES.load(Relaxed) + GROWTH_STEP) {
        return None;
    }
    REPORTS_UNDER_WAY.fetch_add(1, Relaxed);
    let result = report();
    REPORTS_UNDER_WAY.fetch_sub(1, Relaxed);
    Some(result)
}
