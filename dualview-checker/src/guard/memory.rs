//! The only way from an allocation to its bytes.
//!
//! The tracker drops these values at the allocation's free event, which comes before the free.

use crate::blocks::{Block, HEADER_BYTES, Kind};
use crate::state::Side;
use hashbrown::DefaultHashBuilder;
use kokkoscope_common::{Address, HostValue};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

/// On AMD GPUs. Kokkos reads a header at any time, so it is never protected.
const LARGEST_HEADER_BYTES: usize = 256;

static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);
// SAFETY: `sysconf` only answers.
pub(super) static PAGE: LazyLock<usize> =
    LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);

/// The data of a live view in plain host memory.
#[derive(Clone, Copy)]
pub struct Memory {
    header: HostValue<usize>,
    bytes: usize,
    /// The fake device gives each allocation pages of its own.
    owns_its_pages: bool,
}

fn host_header(block: &Block) -> Option<HostValue<usize>> {
    match (block.kind, block.address) {
        (Kind::Host | Kind::Flags, Address::Host(header)) => Some(header),
        // SAFETY: the fake device is host memory.
        (Kind::FakeDevice, Address::Device(header)) => Some(unsafe { header.assume_host() }),
        _ => None,
    }
}

/// Whether there is host memory behind the event. A replay of recorded events has none.
pub fn is_mapped(block: &Block) -> bool {
    let Some(start) = host_header(block).map(HostValue::get) else { return false };
    // An empty view is only its header, and is reported with that size.
    let bytes = if is_header_sized(block.bytes as usize) { 0 } else { block.bytes as usize };
    let first_page = start - start % *PAGE;
    let end = start.checked_add(HEADER_BYTES).and_then(|data| data.checked_add(bytes));
    // SAFETY: with this flag Linux only looks the range up.
    end.is_some_and(|end| unsafe { libc::msync(first_page as *mut _, end - first_page, libc::MS_ASYNC) } == 0)
}

fn is_header_sized(bytes: usize) -> bool {
    [HEADER_BYTES, LARGEST_HEADER_BYTES].contains(&bytes)
}

impl Memory {
    pub fn of(block: &Block) -> Option<Self> {
        let header = host_header(block)?;
        let owns_its_pages = block.kind == Kind::FakeDevice;
        is_mapped(block).then_some(Self { header, bytes: block.bytes as usize, owns_its_pages })
    }

    /// Kokkos reports an empty view with the size of its header, and then there is no data to read.
    pub fn may_be_empty(&self) -> bool {
        !self.owns_its_pages && is_header_sized(self.bytes)
    }

    pub fn digest(&self) -> u64 {
        HASHER.hash_one(self.data())
    }

    pub fn is_zero(&self) -> bool {
        self.data().iter().all(|&byte| byte == 0)
    }

    /// The pages that hold nothing but this view's data.
    pub fn pages(&self) -> Range<usize> {
        let (start, page) = (self.header.get() + HEADER_BYTES, *PAGE);
        let end = start + self.bytes;
        if self.owns_its_pages && start.is_multiple_of(page) {
            return start..end.next_multiple_of(page);
        }
        (self.header.get() + LARGEST_HEADER_BYTES).next_multiple_of(page)..end - end % page
    }

    fn data(&self) -> &[u8] {
        // SAFETY: the allocation is live and this long. The tracker lifts a trap before it reads.
        unsafe { std::slice::from_raw_parts((self.header.get() + HEADER_BYTES) as *const u8, self.bytes) }
    }
}

/// A DualView's own two counters. They show a `clear_sync_state()`, which sends no event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags(pub(super) usize);

impl Flags {
    pub fn of(block: &Block) -> Option<Self> {
        match (block.kind, block.address) {
            (Kind::Flags, Address::Host(header)) if block.bytes == 8 => {
                Some(Self(header.get() + HEADER_BYTES))
            }
            _ => None,
        }
    }

    pub fn need_sync(self, side: Side) -> bool {
        // SAFETY: the allocation is live and holds two counters.
        let counters = unsafe { (self.0 as *const [u32; 2]).read_volatile() };
        counters[side.other() as usize] > counters[side as usize]
    }
}
