//! Keeps a lack of memory from ending the application, as a failed allocation in Rust would.
//!
//! The tool holds a reserve of untouched address space, enough to report on what it has stored.
//! When the reserve cannot grow with the tool, memory is short and its tables take no new labels.
//! If it still grows, or `malloc` fails, it gets no more events and lives on the reserve.

#![allow(unsafe_code)]

use crate::library::Library;
use crate::{entry, process, stdio};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{
    AtomicBool, AtomicIsize, AtomicPtr, AtomicU8, AtomicU32, AtomicUsize, Ordering::Relaxed,
};
use std::sync::{Mutex, OnceLock};

/// A report takes up to this many times the memory of the tables that it is made from.
const REPORT_FACTOR: isize = 16;
const GROWTH_STEP: isize = 256 << 10;

static HELD_BYTES: AtomicIsize = AtomicIsize::new(0);
/// When to renew the reserve. It is 0 until a tool starts, so a program that uses the kit pays nothing.
static RENEW_AT: AtomicIsize = AtomicIsize::new(0);
static REPORTS_UNDER_WAY: AtomicU32 = AtomicU32::new(0);
static IS_SHORT: AtomicBool = AtomicBool::new(false);
/// The address and the length.
static RESERVE: Mutex<Option<(usize, usize)>> = Mutex::new(None);
/// Enough to end an event and to warn, should the application take all else. It is never reused.
static LAST_RESORT: [AtomicU8; 1 << 20] = [const { AtomicU8::new(0) }; 1 << 20];
/// A hash table points into the middle of its block, which a leak checker takes for a possible
/// leak. So under one, the start of each block is kept here.
static BLOCKS: OnceLock<Box<[AtomicPtr<u8>]>> = OnceLock::new();

#[cfg_attr(feature = "allocator", global_allocator)]
#[allow(dead_code, reason = "without the feature, nothing uses it")]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

// SAFETY: every block is the system allocator's, or a part of `LAST_RESORT` that is handed out once.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, as they are below.
        let block = obtain(null_mut(), layout.size() as isize, || unsafe { System.alloc(layout) });
        if block.is_null() { take_last_resort(layout) } else { block }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see `alloc`. The new size is valid with this alignment.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, layout.align());
            if !is_last_resort(block) {
                let resized = obtain(block, size as isize - layout.size() as isize, || {
                    System.realloc(block, layout, size)
                });
                if !resized.is_null() {
                    return resized;
                }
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
        if !is_last_resort(block) {
            account(block, null_mut(), -(layout.size() as isize));
            // SAFETY: see `alloc`.
            unsafe { System.dealloc(block, layout) };
        }
    }
}

fn is_last_resort(block: *mut u8) -> bool {
    LAST_RESORT.as_ptr_range().contains(&block.cast_const().cast())
}

#[cold]
fn take_last_resort(layout: Layout) -> *mut u8 {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    let bytes = layout.size() + layout.align();
    let taken = LAST_RESORT.get(TAKEN.fetch_add(bytes, Relaxed)..).and_then(|rest| rest.get(..bytes));
    taken.map_or(null_mut(), |it| it.as_ptr().map_addr(|at| at.next_multiple_of(layout.align())) as *mut u8)
}

fn obtain(old: *mut u8, growth: isize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let mut block = allocate();
    if block.is_null() {
        replace_reserve(None);
        block = allocate();
        entry::stop_events();
        announce_shortage();
    }
    account(old, block, growth);
    block
}

#[inline]
fn account(old: *mut u8, new: *mut u8, growth: isize) {
    let renew_at = RENEW_AT.load(Relaxed);
    if renew_at == 0 {
        return;
    }
    if let Some(blocks) = BLOCKS.get() {
        for (block, from, to) in [(old, old, null_mut()), (new, null_mut(), new)] {
            let mut near = blocks.iter().skip((block.addr() >> 4) % blocks.len()).take(256);
            near.any(|slot| slot.compare_exchange(from, to, Relaxed, Relaxed).is_ok());
        }
    }
    let held = HELD_BYTES.fetch_add(growth, Relaxed) + growth;
    if held > renew_at && REPORTS_UNDER_WAY.load(Relaxed) == 0 {
        grow_reserve(held);
    }
}

#[cold]
fn grow_reserve(held: isize) {
    let renew_at = held + held / 4 + GROWTH_STEP;
    RENEW_AT.store(renew_at, Relaxed);
    // Half stays with the application.
    if !reserve(2 * REPORT_FACTOR * renew_at, REPORT_FACTOR * renew_at) {
        if is_short() {
            entry::stop_events();
        }
        announce_shortage();
    }
}

/// Whether `free` bytes could be had. If so, `kept` of them become the reserve.
fn reserve(free: isize, kept: isize) -> bool {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and nothing ever uses it.
    unsafe {
        let start = libc::mmap(null_mut(), free as usize, access, flags | libc::MAP_NORESERVE, -1, 0);
        if start != libc::MAP_FAILED {
            libc::mremap(start, free as usize, kept as usize, 0);
            replace_reserve(Some((start as usize, kept as usize)));
        }
        start != libc::MAP_FAILED
    }
}

fn replace_reserve(new: Option<(usize, usize)>) {
    let old = RESERVE.try_lock().map_or(new, |mut reserve| std::mem::replace(&mut *reserve, new));
    // SAFETY: `reserve` made the mapping, and nothing uses it.
    old.map(|(start, length)| unsafe { libc::munmap(start as *mut _, length) });
}

fn announce_shortage() {
    if !IS_SHORT.swap(true, Relaxed) {
        stdio::warn(
            "memory is running out; the tool keeps less detail from here on, or none if it gets worse",
        );
    }
}

/// Whether the reserve has failed to grow, or was spent.
pub fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// How many entries a table may have now, if it may have `usual` with enough memory.
pub fn table_limit(usual: usize) -> usize {
    if is_short() { usual.min(256) } else { usual }
}

/// Call when the tool starts.
pub(crate) fn prepare() {
    // SAFETY: the address is not used.
    let leak_sanitizer = unsafe { Library::global().function::<*mut u8>("__lsan_do_leak_check") };
    if leak_sanitizer.is_some() || process::loaded_named("vgpreload_memcheck").next().is_some() {
        BLOCKS.get_or_init(|| (0..1_000_003).map(|_| AtomicPtr::default()).collect());
    }
    if cfg!(feature = "allocator") {
        grow_reserve(0);
    }
}

/// Runs a report, whose memory is given back and so needs no reserve. `None` if it might not fit.
pub(crate) fn with_room_for_report<R>(report: impl FnOnce() -> R) -> Option<R> {
    let least = REPORT_FACTOR / 2 * HELD_BYTES.load(Relaxed) + GROWTH_STEP;
    let is_spent = is_short() && RESERVE.try_lock().is_ok_and(|reserve| reserve.is_none());
    (!is_spent || reserve(least, least)).then(|| {
        REPORTS_UNDER_WAY.fetch_add(1, Relaxed);
        (report(), REPORTS_UNDER_WAY.fetch_sub(1, Relaxed)).0
    })
}
