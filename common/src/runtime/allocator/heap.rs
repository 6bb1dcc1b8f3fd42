//! A heap that shares nothing with the application's `malloc`, and takes no lock.
//!
//! A report may be due when `malloc` is locked for good or corrupt: after a crash inside it, in a signal
//! handler or in a forked child. Small blocks are kept for reuse by size class, and large ones are mappings.

use std::alloc::Layout;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

const GRAIN: usize = 16;
const LARGEST_SMALL: usize = 32 << 10;
const MOST_SMALL_ALIGNMENT: usize = 128;
const LEAST_PAGE: usize = 4096;
const CHUNK_BYTES: usize = 512 << 10;
/// Linux maps nothing higher unless it is asked to.
const ADDRESS_BITS: u32 = 48;
/// The bits of a list's head that count its changes. The count reveals a head that was taken and put back (ABA).
const COUNT_BITS: u32 = u64::BITS - ADDRESS_BITS + GRAIN.ilog2();

/// One list for each class. A free block starts with the address of the next one.
static FREE_LISTS: [AtomicU64; 40] = [const { AtomicU64::new(0) }; 40];
/// The chunk from which new small blocks are cut. It starts with the number of bytes that are taken.
static CHUNK: AtomicPtr<AtomicUsize> = AtomicPtr::new(null_mut());

#[derive(Clone, Copy, PartialEq)]
struct Class {
    index: usize,
    bytes: usize,
}

impl Class {
    /// Sizes go up by a grain, and then by four steps for each doubling. `None` for a large block.
    fn of(layout: Layout) -> Option<Self> {
        let size = layout.pad_to_align().size().max(1);
        if size > LARGEST_SMALL || layout.align() > MOST_SMALL_ALIGNMENT {
            return None;
        }
        let doublings = ((size - 1) / (8 * GRAIN) * 2).checked_ilog2().unwrap_or(0) as usize;
        let steps = size.div_ceil(GRAIN << doublings);
        Some(Self { index: 4 * doublings + steps - 1, bytes: steps * (GRAIN << doublings) })
    }

    fn alignment(self) -> usize {
        MOST_SMALL_ALIGNMENT.min(1 << self.bytes.trailing_zeros())
    }
}

fn first_block(head: u64) -> *mut u8 {
    with_exposed_provenance_mut((head >> COUNT_BITS) as usize * GRAIN)
}

fn changed_head(head: u64, first: usize) -> u64 {
    ((first / GRAIN) as u64) << COUNT_BITS | head.wrapping_add(1) & ((1 << COUNT_BITS) - 1)
}

/// # Safety
/// The block is a small one. Small blocks are never unmapped, so it may be read even after another thread has taken it.
unsafe fn link<'a>(block: *mut u8) -> &'a AtomicUsize {
    // SAFETY: as promised.
    unsafe { AtomicUsize::from_ptr(block.cast()) }
}

fn reuse(class: Class) -> Option<*mut u8> {
    let without_first = |head| {
        let first = first_block(head);
        // SAFETY: the lists hold small blocks.
        (!first.is_null()).then(|| changed_head(head, unsafe { link(first) }.load(Relaxed)))
    };
    FREE_LISTS[class.index].fetch_update(AcqRel, Acquire, without_first).ok().map(first_block)
}

fn cut(class: Class) -> *mut u8 {
    let with_padding = class.bytes + class.alignment() - GRAIN;
    loop {
        let chunk = CHUNK.load(Acquire);
        // SAFETY: a chunk is never unmapped once it is in use.
        if let Some(taken) = unsafe { chunk.as_ref() } {
            let start = taken.fetch_add(with_padding, Relaxed);
            if start + with_padding <= CHUNK_BYTES {
                return chunk.cast::<u8>().wrapping_add(start.next_multiple_of(class.alignment()));
            }
        }
        let new = map(CHUNK_BYTES).cast::<AtomicUsize>();
        if new.is_null() {
            return null_mut();
        }
        // SAFETY: no other thread knows the new chunk unless the exchange succeeds.
        unsafe {
            new.write(AtomicUsize::new(GRAIN));
            if CHUNK.compare_exchange(chunk, new, Release, Relaxed).is_err() {
                unmap(new.cast(), CHUNK_BYTES);
            }
        }
    }
}

/// Returns null if there is no room.
pub(super) fn map(bytes: usize) -> *mut u8 {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new.
    or_null(unsafe { libc::mmap(null_mut(), bytes, access, flags, -1, 0) })
}

fn or_null(mapping: *mut libc::c_void) -> *mut u8 {
    if mapping == libc::MAP_FAILED { null_mut() } else { mapping.cast() }
}

/// # Safety
/// The bytes are from `map`, and nothing uses them.
pub(super) unsafe fn unmap(start: *mut u8, bytes: usize) {
    // SAFETY: as promised.
    unsafe { libc::munmap(start.cast(), bytes) };
}

/// Returns null if there is no room.
pub(super) fn allocate(layout: Layout) -> *mut u8 {
    match Class::of(layout) {
        Some(class) => reuse(class).unwrap_or_else(|| cut(class)),
        None if layout.align() <= LEAST_PAGE => map(layout.size()),
        None => null_mut(),
    }
}

/// Returns null if there is no room. A large block costs no memory until it is written.
pub fn allocate_zeroed(layout: Layout) -> *mut u8 {
    let block = allocate(layout);
    if !block.is_null() && Class::of(layout).is_some() {
        // SAFETY: the block is that large.
        unsafe { block.write_bytes(0, layout.size()) };
    }
    block
}

/// # Safety
/// The block is from this heap, has this layout, and is not used again.
pub unsafe fn free(block: *mut u8, layout: Layout) {
    // SAFETY: as promised.
    unsafe {
        let Some(class) = Class::of(layout) else { return unmap(block, layout.size()) };
        let _ = FREE_LISTS[class.index].fetch_update(Release, Relaxed, |head| {
            link(block).store(first_block(head).addr(), Relaxed);
            Some(changed_head(head, block.expose_provenance()))
        });
    }
}

/// Returns null if the block has to be copied into a new one.
///
/// # Safety
/// The block is from this heap and has the `old` layout. The two layouts have one alignment.
pub(super) unsafe fn resize(block: *mut u8, old: Layout, new: Layout) -> *mut u8 {
    match (Class::of(old), Class::of(new)) {
        (None, None) => {
            // SAFETY: a large block is a whole mapping.
            or_null(unsafe { libc::mremap(block.cast(), old.size(), new.size(), libc::MREMAP_MAYMOVE) })
        }
        (old, new) if old == new => block,
        _ => null_mut(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_small_layout_has_one_class_that_fits_it_closely() {
        let mut bytes_by_index = [None; FREE_LISTS.len()];
        for (size, alignment) in (1..=LARGEST_SMALL).flat_map(|size| (0..8).map(move |it| (size, 1 << it))) {
            let layout = Layout::from_size_align(size, alignment).unwrap().pad_to_align();
            let class = Class::of(layout).unwrap();
            assert!((layout.size()..=layout.size() * 5 / 4 + GRAIN).contains(&class.bytes));
            assert!(class.alignment() >= alignment);
            assert_eq!(*bytes_by_index[class.index].get_or_insert(class.bytes), class.bytes);
        }
    }

    #[test]
    fn threads_that_allocate_and_free_at_random_never_share_a_byte() {
        let churn = |seed: u64| {
            let (mut random, mut held) = (seed, [None::<(*mut u8, Layout, u8)>; 64]);
            for _ in 0..100_000 {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let size = 1 + (random >> 20) as usize % if random >> 56 == 0 { 100_000 } else { 200 };
                let layout = Layout::from_size_align(size, 1 << ((random >> 16) % 9)).unwrap();
                let (block, fill) = (allocate(layout), (random >> 48) as u8);
                assert_eq!(block.addr() % layout.align(), 0);
                // SAFETY: each block is used within its layout, until it is freed.
                unsafe {
                    block.write_bytes(fill, size);
                    let old = held[(random >> 40) as usize % 64].replace((block, layout, fill));
                    if let Some((block, layout, fill)) = old {
                        assert!(
                            std::slice::from_raw_parts(block, layout.size()).iter().all(|&it| it == fill)
                        );
                        free(block, layout);
                    }
                }
            }
        };
        std::thread::scope(|scope| (1..=4).for_each(|seed| _ = scope.spawn(move || churn(seed))));
    }
}
