//! The only way from an allocation to its bytes.
//!
//! The guard drops each [`HostMemory`] at the allocation's free event, which comes before the free.

use super::instruction;
use crate::tracker::{Block, BlockKind, Flags};
use kokkoscope_common::{Address, HostValue};
use std::ops::Range;
use std::sync::LazyLock;

// SAFETY: `sysconf` has no preconditions.
pub static PAGE: LazyLock<usize> = LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);

/// The data of a live view in plain host memory.
#[derive(Clone, Copy)]
pub struct HostMemory {
    pub start: usize,
    pub bytes: usize,
    /// No other data lies on its first or last page.
    pub owns_its_pages: bool,
    /// Kokkos reports an empty view with the size of its header, and then there is no data to read.
    pub may_be_empty: bool,
}

fn host_header(block: &Block) -> Option<usize> {
    match (block.kind, block.address) {
        (BlockKind::Host | BlockKind::Flags, Address::Host(header)) => Some(header),
        // SAFETY: the fake GPU's memory is host memory.
        (BlockKind::FakeGpu, Address::Device(header)) => Some(unsafe { header.assume_host() }),
        _ => None,
    }
    .map(HostValue::get)
}

/// Whether there is host memory behind the event. A replay of recorded events has none.
pub fn is_mapped(block: &Block, header_bytes: usize) -> bool {
    let Some(start) = host_header(block) else { return false };
    let bytes = if block.bytes as usize == header_bytes { 0 } else { block.bytes as usize };
    let first_page = start - start % *PAGE;
    let end = start.checked_add(header_bytes).and_then(|data| data.checked_add(bytes));
    // SAFETY: with this flag Linux only looks the range up.
    end.is_some_and(|end| unsafe { libc::msync(first_page as *mut _, end - first_page, libc::MS_ASYNC) } == 0)
}

impl HostMemory {
    pub fn of(block: &Block, header_bytes: usize) -> Option<Self> {
        let header = host_header(block).filter(|_| is_mapped(block, header_bytes))?;
        let (start, bytes) = (header + header_bytes, block.bytes as usize);
        let owns_its_pages = block.kind == BlockKind::FakeGpu && start.is_multiple_of(*PAGE);
        Some(Self { start, bytes, owns_its_pages, may_be_empty: !owns_its_pages && bytes == header_bytes })
    }

    /// The pages that hold nothing but this view's data. There are none where faults cannot be decoded.
    pub fn pages(&self) -> Range<usize> {
        let (first, end) = (self.start.next_multiple_of(*PAGE), self.start + self.bytes);
        let end = if self.owns_its_pages { end.next_multiple_of(*PAGE) } else { end - end % *PAGE };
        first..if instruction::IS_SUPPORTED { end.max(first) } else { first }
    }

    /// Only those words may be read whose pages are readable.
    pub fn words(&self) -> &[u32] {
        // SAFETY: the allocation is live and this long, and Kokkos aligns it.
        unsafe { std::slice::from_raw_parts(self.start as *const u32, self.bytes / 4) }
    }
}

/// `block` must have passed [`is_mapped`].
pub fn read_flags(block: &Block, header_bytes: usize) -> Option<Flags> {
    let header = host_header(block).filter(|_| block.kind == BlockKind::Flags && block.bytes == 8)?;
    // SAFETY: the allocation is live and holds two counters.
    Some(Flags(unsafe { ((header + header_bytes) as *const [u32; 2]).read_volatile() }))
}
