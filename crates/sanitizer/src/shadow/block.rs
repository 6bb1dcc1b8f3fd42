//! One allocation of Kokkos with its shadow: a state for each byte, and an origin and a fingerprint for each word.
//!
//! Uninstrumented code, such as BLAS, writes views without the sanitizer's knowledge. So a byte counts as uninitialized
//! only while it holds *poison*, and as stale only while its word has the *fingerprint* that it had when it became
//! stale.

use super::cells::{Bytes, Cells, fill, intersection, union, update};
use super::origin::{NO_ORIGIN, OriginId};
use super::pages;
use super::pages::{OVERHANG, PAGE};
use super::state::{NO_ACCESS, STALE, UNINITIALIZED, UNSET, VIEW, WATCHED, ZEROED};
use crate::call_site::CallSite;
use crate::events::{Allocation, OutOfMemory, Shape, Space};
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub const WORD: usize = 4;
/// The poison is close to zero as a float and as a double, and unlikely as an integer.
const POISON: [u8; WORD] = 0x0e5a_17c3_u32.to_le_bytes();
/// Kokkos reads the start of its header. The rest is a label that only its library reads.
const READABLE_HEADER: usize = 64;
const ALIGNMENT: usize = 256;
const WIDEST_MARGIN: usize = 32 << 10;

pub(crate) struct Block {
    pub space: Space,
    pub label: Arc<str>,
    pub shape: Shape,
    pub allocated: Arc<CallSite>,
    pub freed: OnceLock<Arc<CallSite>>,
    pub header: usize,
    /// The addresses of the elements.
    pub range: Range<usize>,
    /// Whether uninstrumented code is known to write the block.
    has_uninstrumented_writer: AtomicBool,
    is_trapping: AtomicBool,
    memory: Cells<u8>,
    states: Cells<u8>,
    /// For each word, its fingerprint in the upper half and its origin in the lower.
    details: Cells<u32>,
}

impl Block {
    pub fn new(allocation: &Allocation, allocated: Arc<CallSite>) -> Result<Self, OutOfMemory> {
        let Allocation { space, label, bytes, header_bytes, shape } = allocation;
        // Kokkos rounds the size of a view up to 8 bytes, which is undone here. A view with padding may also have some
        // at its end.
        let used = shape.dimensions.iter().fold(shape.element_bytes, |bytes, (extent, _)| bytes * extent);
        let is_dense =
            shape.dimensions.iter().all(|(extent, stride)| extent * stride * shape.element_bytes <= used);
        let bytes = if is_dense && used > 0 && used.next_multiple_of(8) == *bytes { used } else { *bytes };
        let margin = (bytes / 8).clamp(ALIGNMENT, WIDEST_MARGIN).next_multiple_of(ALIGNMENT);
        let total = (bytes + 2 * margin).next_multiple_of(PAGE);
        let clear_margins = |all: &Bytes| {
            fill(&all[..margin], 0);
            fill(&all[margin + bytes..], 0);
        };
        let memory = Cells::aligned(total, PAGE, clear_margins).ok_or(OutOfMemory::ForView)?;
        let states =
            Cells::aligned(total + OVERHANG, 16, |all| fill(all, NO_ACCESS)).ok_or(OutOfMemory::ForShadow)?;
        let start = memory.address() + margin;
        let block = Self {
            space: *space,
            label: label.clone(),
            shape: shape.clone(),
            allocated,
            freed: OnceLock::new(),
            header: start - header_bytes,
            range: start..start + bytes,
            has_uninstrumented_writer: false.into(),
            is_trapping: false.into(),
            memory,
            states,
            details: Cells::zeroed(bytes / WORD + 1).ok_or(OutOfMemory::ForShadow)?,
        };
        fill(block.states(block.header..block.header + READABLE_HEADER.min(*header_bytes)), VIEW);
        block.poison();
        Ok(block)
    }

    /// Returns the addresses of the elements and of the margins around them.
    pub fn pages(&self) -> Range<usize> {
        self.memory.address()..self.memory.address() + self.memory.len()
    }

    pub fn states_address(&self) -> usize {
        self.states.address()
    }

    #[inline]
    pub fn data(&self, bytes: Range<usize>) -> &Bytes {
        &self.memory[bytes.start - self.memory.address()..bytes.end - self.memory.address()]
    }

    #[inline]
    pub fn states(&self, bytes: Range<usize>) -> &Bytes {
        &self.states[bytes.start - self.memory.address()..bytes.end - self.memory.address()]
    }

    #[inline]
    pub fn state(&self, address: usize) -> &Cell<u8> {
        &self.states[address - self.memory.address()]
    }

    #[inline]
    pub fn byte(&self, address: usize) -> &Cell<u8> {
        &self.memory[address - self.memory.address()]
    }

    #[inline]
    pub fn has_any(&self, bytes: Range<usize>, bits: u8) -> bool {
        union(self.states(bytes)) & bits != 0
    }

    #[inline]
    pub fn holds(&self, bytes: &Range<usize>) -> bool {
        self.range.start <= bytes.start && bytes.end <= self.range.end
    }

    /// Returns the part of these bytes that is among the elements.
    pub fn clip(&self, bytes: &Range<usize>) -> Range<usize> {
        let start = bytes.start.clamp(self.range.start, self.range.end);
        start..bytes.end.clamp(start, self.range.end)
    }

    pub fn is_freed(&self) -> bool {
        self.freed.get().is_some()
    }

    pub fn has_uninstrumented_writer(&self) -> bool {
        self.has_uninstrumented_writer.load(Relaxed)
    }

    pub fn note_uninstrumented_writer(&self) {
        self.has_uninstrumented_writer.store(true, Relaxed);
    }

    #[inline]
    pub fn is_trapping(&self) -> bool {
        self.is_trapping.load(Relaxed)
    }

    /// While a block is trapping, every access to it comes to the sanitizer, whatever its states.
    pub fn set_trapping(&self, is_trapping: bool) {
        match (self.is_trapping.swap(is_trapping, Relaxed), is_trapping) {
            (false, true) => pages::map_as_trapping(self.pages()),
            (true, false) => _ = pages::map(self.pages(), self.states_address()),
            _ => {}
        }
    }

    pub fn release_pages(&self) {
        self.memory.release_pages();
        self.states.release_pages();
        self.details.release_pages();
    }

    /// Returns the unit in which two copies are compared. Whole words keep their fingerprints valid.
    pub fn granule(&self) -> usize {
        if self.shape.element_bytes.is_multiple_of(WORD) { WORD } else { 1 }
    }

    /// Makes all elements uninitialized.
    pub fn poison(&self) {
        fill(self.states(self.range.clone()), self.space.state() | UNINITIALIZED);
        // The last word may reach into the margin.
        for word in self.data(self.range.start..self.range.end.next_multiple_of(WORD)).as_chunks::<WORD>().0 {
            for (byte, poison) in word.iter().zip(POISON) {
                byte.set(poison);
            }
        }
    }

    /// Whether the byte's state is uninitialized, but uninstrumented code has written it.
    pub fn has_lost_poison(&self, address: usize) -> bool {
        let state = self.state(address).get();
        let expected = if state & ZEROED == 0 { POISON[address % WORD] } else { 0 };
        state & UNINITIALIZED != 0 && self.byte(address).get() != expected
    }

    /// Puts zeros in place of the poison, which the program must never see.
    pub fn remove_poison(&self, bytes: Range<usize>) {
        for address in bytes {
            let state = self.state(address);
            if state.get() & UNSET == UNINITIALIZED {
                let was_intact = !self.has_lost_fingerprint(address);
                self.byte(address).set(0);
                state.set(state.get() | ZEROED);
                if was_intact && state.get() & STALE != 0 {
                    self.set_origin(address..address + 1, self.origin(address));
                }
            }
        }
    }

    #[inline]
    pub fn set_current(&self, bytes: Range<usize>, added: u8) {
        fill(self.states(bytes), self.space.state() | added);
    }

    #[inline]
    pub fn set_stale(&self, bytes: Range<usize>, origin: OriginId) {
        update(self.states(bytes.clone()), !WATCHED, STALE);
        self.set_origin(bytes, origin);
    }

    /// Makes the next write trap, on the bytes that are current.
    pub fn watch(&self, bytes: Range<usize>) {
        for state in self.states(bytes) {
            state.set(state.get() | if state.get() & STALE == 0 { WATCHED } else { 0 });
        }
    }

    #[inline]
    fn detail(&self, address: usize) -> &Cell<u32> {
        &self.details[(address - self.range.start) / WORD]
    }

    pub fn origin(&self, address: usize) -> OriginId {
        self.detail(address).get() as OriginId
    }

    /// Sets the origin of the words of these bytes, and takes their fingerprints anew.
    #[inline]
    pub fn set_origin(&self, bytes: Range<usize>, origin: OriginId) {
        let words = bytes.start / WORD * WORD..bytes.end.next_multiple_of(WORD);
        let details = &self.details[(words.start - self.range.start) / WORD..];
        for (detail, word) in details.iter().zip(self.data(words).chunks_exact(WORD)) {
            detail.set(fingerprint(word) | u32::from(origin));
        }
    }

    pub fn replace_origin(&self, address: usize, origin: OriginId) {
        self.detail(address).update(|detail| detail & !u32::from(OriginId::MAX) | u32::from(origin));
    }

    pub fn forget_origins(&self) {
        // Writing a zero over a zero would still make its page resident.
        for detail in self.details.iter().filter(|it| it.get() != 0) {
            detail.set(NO_ORIGIN.into());
        }
    }

    /// Whether the byte's whole word is stale, but uninstrumented code has written it since.
    pub fn has_lost_fingerprint(&self, address: usize) -> bool {
        intersection(self.states(word_at(address))) & STALE != 0 && !self.has_its_fingerprint(address)
    }

    pub fn has_its_fingerprint(&self, address: usize) -> bool {
        fingerprint(self.data(word_at(address))) == self.detail(address).get() & !u32::from(OriginId::MAX)
    }

    pub fn index_at(&self, address: usize) -> Option<String> {
        self.shape.index_at(address.wrapping_sub(self.range.start) as isize)
    }
}

fn word_at(address: usize) -> Range<usize> {
    address / WORD * WORD..address / WORD * WORD + WORD
}

/// Returns a hash of the word, in the upper 16 bits.
#[inline]
fn fingerprint(word: &Bytes) -> u32 {
    let value = u32::from_le_bytes([word[0].get(), word[1].get(), word[2].get(), word[3].get()]);
    (value ^ value >> 15).wrapping_mul(0x9e37_79b1) & !u32::from(OriginId::MAX)
}

/// Cuts bytes into pieces that end at multiples of `size`.
pub fn pieces(bytes: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let first = if bytes.is_empty() { bytes.end } else { bytes.start / size * size };
    (first..bytes.end).step_by(size).map(move |start| start.max(bytes.start)..(start + size).min(bytes.end))
}

/// Loops over a whole view test this many bytes at once, and look closer only where they must.
pub const CHUNK: usize = 512;
