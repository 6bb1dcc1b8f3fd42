//! Memory that the program and the sanitizer share, as cells that safe code can use.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

pub type Bytes = [Cell<u8>];

/// An array on the C library's heap. A failed allocation returns `None`, where a `Vec` would abort.
pub struct Cells<T> {
    start: NonNull<Cell<T>>,
    length: usize,
}

// SAFETY: a cell stands for bytes of the program, so two threads use one at once only where the program races.
unsafe impl<T> Sync for Cells<T> {}
// SAFETY: the array owns its memory, which any thread may free.
unsafe impl<T> Send for Cells<T> {}

impl Cells<u8> {
    /// `fill` must give the bytes their first values.
    pub fn aligned(length: usize, alignment: usize, fill: impl FnOnce(&Bytes)) -> Option<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: the call only allocates.
        let has_failed = unsafe { libc::posix_memalign(&mut start, alignment, length) } != 0;
        let cells = Self { start: NonNull::new(start.cast()).filter(|_| !has_failed)?, length };
        fill(&cells);
        Some(cells)
    }
}

/// A type of which all bits may be zero.
pub trait Zeroable {}
impl Zeroable for u32 {}

impl<T: Zeroable> Cells<T> {
    /// Pages that are never written take no memory.
    pub fn zeroed(length: usize) -> Option<Self> {
        // SAFETY: the call only allocates.
        Some(Self { start: NonNull::new(unsafe { libc::calloc(length, size_of::<T>()) }.cast())?, length })
    }
}

impl<T> Cells<T> {
    pub fn address(&self) -> usize {
        self.start.as_ptr().expose_provenance()
    }

    /// Gives the array's whole pages back to the system. They keep their addresses, and read as zero afterwards.
    pub fn release_pages(&self) {
        // SAFETY: the call has no effect.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let start = self.address().next_multiple_of(page);
        let bytes = (self.address() + self.length * size_of::<T>()).saturating_sub(start) / page * page;
        // SAFETY: the pages are ours, and zero is a valid value of a cell.
        unsafe { libc::madvise(start as _, bytes, libc::MADV_DONTNEED) };
    }
}

impl<T> std::ops::Deref for Cells<T> {
    type Target = [Cell<T>];

    #[inline]
    fn deref(&self) -> &[Cell<T>] {
        // SAFETY: the allocation has `length` cells, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl<T> Drop for Cells<T> {
    fn drop(&mut self) {
        // SAFETY: the array came from the C library's heap.
        unsafe { libc::free(self.start.as_ptr().cast()) };
    }
}

#[inline]
pub fn fill(bytes: &Bytes, value: u8) {
    for byte in bytes {
        byte.set(value);
    }
}

/// Keeps the bits of `kept` in each byte, and adds those of `added`.
#[inline]
pub fn update(bytes: &Bytes, kept: u8, added: u8) {
    for byte in bytes {
        byte.set(byte.get() & kept | added);
    }
}

/// Returns the bits that any of the bytes has.
#[inline]
pub fn union(bytes: &Bytes) -> u8 {
    bytes.iter().fold(0, |all, byte| all | byte.get())
}

/// Returns the bits that all of the bytes have.
#[inline]
pub fn intersection(bytes: &Bytes) -> u8 {
    bytes.iter().fold(u8::MAX, |all, byte| all & byte.get())
}

/// Reads up to eight bytes as one number.
#[inline(always)]
pub fn word(bytes: &Bytes) -> u64 {
    match bytes.first_chunk::<8>() {
        Some(all) => u64::from_le_bytes(all.each_ref().map(Cell::get)),
        None if bytes.len() == 4 => u32::from_le_bytes([0, 1, 2, 3].map(|at| bytes[at].get())).into(),
        None => bytes.iter().rev().fold(0, |all, byte| all << 8 | u64::from(byte.get())),
    }
}

pub fn equal(one: &Bytes, other: &Bytes) -> bool {
    // SAFETY: both slices have `one.len()` bytes.
    one.len() == other.len()
        && unsafe { libc::memcmp(one.as_ptr().cast(), other.as_ptr().cast(), one.len()) } == 0
}
