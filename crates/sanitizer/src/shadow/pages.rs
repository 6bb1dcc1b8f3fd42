//! The page table from an address to its state, which every access of the program reads without a lock.
//!
//! Other sanitizers reserve a fixed range of addresses for their shadow. A table needs none, so this one works with any
//! layout of the address space, and under valgrind. An allocation owns whole pages of the table.

#![allow(unsafe_code)]

use super::cells::{Bytes, union, update};
use super::state::{NO_ACCESS, STACK};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

pub const PAGE: usize = 1 << 10;
/// The widest access that the entry points test in one load, which may pass the end of a page.
pub const OVERHANG: usize = 16;
pub const LEAF_ENTRIES: usize = 1 << 20;
pub const LEAVES: usize = 1 << 18;

/// Each entry of a leaf is the distance from a page to its states, or 0. The table is public for the entry points in
/// assembly.
pub static TABLE: [AtomicPtr<AtomicUsize>; LEAVES] = [const { AtomicPtr::new(null_mut()) }; LEAVES];
static TRAPPING: [u8; PAGE + OVERHANG] = [NO_ACCESS; _];
static OF_STACK: [u8; PAGE + OVERHANG] = [STACK; _];
static HARMLESS: [u8; PAGE + OVERHANG] = [0; _];

#[inline(always)]
fn leaf_of(address: usize) -> &'static AtomicPtr<AtomicUsize> {
    &TABLE[address / PAGE / LEAF_ENTRIES % LEAVES]
}

#[inline(always)]
fn entry(address: usize) -> Option<&'static AtomicUsize> {
    let leaf = leaf_of(address).load(Relaxed);
    // SAFETY: a leaf has `LEAF_ENTRIES` entries, and is never freed.
    (!leaf.is_null()).then(|| unsafe { &*leaf.add(address / PAGE % LEAF_ENTRIES) })
}

/// Returns the address of this byte's state, if its page has a shadow. At least `OVERHANG` bytes can be read there.
#[inline(always)]
pub fn state_of(address: usize) -> Option<*const u8> {
    let distance = entry(address)?.load(Relaxed);
    (distance != 0).then(|| std::ptr::with_exposed_provenance(address.wrapping_add(distance)))
}

/// Yields the states of these bytes, a page at a time. The caller must not keep the slices.
#[inline]
fn by_page(mut bytes: Range<usize>) -> impl Iterator<Item = Option<&'static Bytes>> {
    std::iter::from_fn(move || {
        let (start, length) = (bytes.start, bytes.len().min(PAGE - bytes.start % PAGE));
        bytes.start += length;
        // SAFETY: each page has its states in one piece.
        (length > 0).then(|| Some(unsafe { std::slice::from_raw_parts(state_of(start)?.cast(), length) }))
    })
}

/// Whether any of these bytes has one of the bits. Returns `None` if a byte without a shadow comes first.
pub fn has_any(bytes: Range<usize>, bits: u8) -> Option<bool> {
    for states in by_page(bytes) {
        if union(states?) & bits != 0 {
            return Some(true);
        }
    }
    Some(false)
}

/// Clears the bits in these bytes, up to the first without a shadow. The static pages of states must not have these
/// bits.
#[inline]
pub fn clear(bytes: Range<usize>, bits: u8) {
    for states in by_page(bytes).map_while(|states| states).filter(|states| union(states) & bits != 0) {
        update(states, !bits, 0);
    }
}

/// Returns false if the table cannot grow.
fn set(pages: Range<usize>, distance: impl Fn(usize) -> usize) -> bool {
    for page in pages.step_by(PAGE) {
        if leaf_of(page).load(Acquire).is_null() {
            // SAFETY: the calls only allocate, and free what no one else has seen.
            unsafe {
                let leaf = libc::calloc(LEAF_ENTRIES, size_of::<usize>());
                if leaf_of(page).compare_exchange(null_mut(), leaf.cast(), AcqRel, Acquire).is_err() {
                    libc::free(leaf);
                }
            }
        }
        let Some(entry) = entry(page) else { return false };
        entry.store(distance(page), Relaxed);
    }
    true
}

/// Points the pages to their states, which must live until the pages are mapped anew. Returns false if memory is short.
pub fn map(pages: Range<usize>, states: usize) -> bool {
    let distance = states.wrapping_sub(pages.start);
    set(pages, |_| distance)
}

fn distance_to(states: &'static [u8], address: usize) -> usize {
    states.as_ptr().expose_provenance().wrapping_sub(address / PAGE * PAGE)
}

fn whole_pages(bytes: Range<usize>) -> Range<usize> {
    bytes.start / PAGE * PAGE..bytes.end
}

fn is_mapped_to(states: &'static [u8], address: usize) -> bool {
    entry(address).is_some_and(|it| it.load(Relaxed) == distance_to(states, address))
}

/// Makes every access to these pages trap, whatever their own states are.
pub(crate) fn map_as_trapping(pages: Range<usize>) {
    set(pages, |page| distance_to(&TRAPPING, page));
}

/// Makes no access trap on memory outside views that the host and the device may both use.
pub(crate) fn map_as_harmless(bytes: Range<usize>) {
    set(whole_pages(bytes), |page| distance_to(&HARMLESS, page));
}

pub fn map_as_stack(bytes: Range<usize>) {
    set(whole_pages(bytes), |page| distance_to(&OF_STACK, page));
}

#[inline]
pub(crate) fn is_stack(address: usize) -> bool {
    is_mapped_to(&OF_STACK, address)
}

pub(crate) fn is_open_to_kernels(address: usize) -> bool {
    is_stack(address) || is_mapped_to(&HARMLESS, address)
}

/// Makes every access trap on those of these pages that have no shadow, which are the host's own memory.
pub(crate) fn trap_unknown(bytes: Range<usize>) {
    for page in whole_pages(bytes).step_by(PAGE).filter(|&it| state_of(it).is_none()) {
        map_as_trapping(page..page + 1);
    }
}

/// Undoes [`trap_unknown`], on the pages for which `is_unknown` still holds.
pub(crate) fn release_unknown(bytes: Range<usize>, is_unknown: impl Fn(usize) -> bool) {
    for page in whole_pages(bytes).step_by(PAGE).filter(|&it| is_mapped_to(&TRAPPING, it) && is_unknown(it)) {
        unmap(page..page + 1);
    }
}

pub fn unmap(pages: Range<usize>) {
    for entry in pages.step_by(PAGE).filter_map(entry) {
        entry.store(0, Relaxed);
    }
}
