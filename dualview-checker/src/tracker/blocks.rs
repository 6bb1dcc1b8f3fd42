//! The live allocations of Kokkos, or *blocks*, found by any address inside them.

use super::{Side, ViewId};
use hashbrown::HashMap;
use kokkoscope_common::{Address, Allocation, DeviceValue};
use kokkoscope_findings::sanitizer::FAKE_GPU_SPACE;
use std::collections::BTreeSet;

/// An address of either side, which can be ordered and compared but never leads to memory.
pub type AnyAddress = DeviceValue<usize>;

/// DualView events subtract this from the address of a view's data. On most builds, the header is this long.
pub const HEADER_BYTES: usize = 128;
const AMD_HEADER_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Host,
    /// The two counters of a DualView, on the host.
    Flags,
    /// The memory space of the fake GPU and of `fake_device.hpp`, which is really host memory.
    FakeGpu,
    /// The guard reads this memory only through the driver.
    Cuda,
    /// Other device memory, and managed, pinned or unknown memory, which is never touched.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The address of the header.
    pub address: Address,
    pub bytes: u64,
    /// The view whose side this is. Flags belong to the newest view that uses them.
    pub owner: Option<(ViewId, Side)>,
    pub kind: BlockKind,
    /// Several DualViews with flags of their own may use the block.
    pub is_shared: bool,
    is_ordered: bool,
}

impl Block {
    #[inline(always)]
    pub fn new(allocation: Allocation<'_>) -> Self {
        let kind = match allocation.space.bytes() {
            b"Host" if allocation.label.bytes() == b"DualView::modified_flags" => BlockKind::Flags,
            b"Host" => BlockKind::Host,
            FAKE_GPU_SPACE => BlockKind::FakeGpu,
            b"Cuda" => BlockKind::Cuda,
            _ => BlockKind::Other,
        };
        let Allocation { address, bytes, .. } = allocation;
        Self { address, bytes, owner: None, kind, is_shared: false, is_ordered: false }
    }

    pub fn header(&self) -> AnyAddress {
        self.address.opaque()
    }
}

/// The block in which an address lies, and where in it.
#[derive(Clone, Copy, Debug)]
pub struct BlockOffset {
    pub header: AnyAddress,
    /// The offset counts from the start of the data.
    pub offset: u64,
    pub block_bytes: u64,
    pub owner: Option<(ViewId, Side)>,
}

impl BlockOffset {
    /// Kokkos rounds an allocation up to 8 bytes.
    pub fn is_covered_by(&self, bytes: u64) -> bool {
        bytes.saturating_add(8) > self.block_bytes
    }
}

#[derive(Default)]
pub struct Blocks {
    by_header: HashMap<AnyAddress, Block>,
    /// Only the lookup of a subview needs and fills this set, so most allocations never pay for it.
    ordered: BTreeSet<AnyAddress>,
    /// The blocks that `ordered` lacks, and some that have been freed.
    unordered: Vec<AnyAddress>,
    /// Where each subview was last found, and `changes` at that time.
    subviews: HashMap<AnyAddress, (BlockOffset, u64)>,
    /// How often an ordered block may have changed.
    changes: u64,
    /// A build for AMD GPUs has longer headers, in every memory space.
    pub is_for_amd: bool,
}

impl Blocks {
    #[inline]
    pub fn header_bytes(&self) -> usize {
        if self.is_for_amd { AMD_HEADER_BYTES } else { HEADER_BYTES }
    }

    #[inline(always)]
    pub fn insert(&mut self, block: Block) {
        if self.unordered.len() > self.cache_limit() {
            self.unordered.clear();
            self.unordered.extend(self.by_header.values().filter(|it| !it.is_ordered).map(Block::header));
        }
        self.by_header.insert(block.header(), block);
        self.unordered.push(block.header());
    }

    #[inline(always)]
    pub fn remove(&mut self, header: AnyAddress) -> Option<Block> {
        let block = self.by_header.remove(&header)?;
        if block.is_ordered {
            self.ordered.remove(&header);
            self.changes += 1;
        }
        Some(block)
    }

    pub fn get(&self, header: AnyAddress) -> Option<&Block> {
        self.by_header.get(&header)
    }

    pub fn get_mut(&mut self, header: AnyAddress) -> Option<&mut Block> {
        let block = self.by_header.get_mut(&header)?;
        self.changes += u64::from(block.is_ordered);
        Some(block)
    }

    /// `address` is that of a view's data less [`HEADER_BYTES`], as DualView events give it.
    #[inline]
    pub fn find(&mut self, address: AnyAddress) -> Option<BlockOffset> {
        let address = address.offset(HEADER_BYTES as isize - self.header_bytes() as isize);
        self.find_in(address, address).or_else(|| self.find_subview(address))
    }

    #[inline]
    fn find_in(&self, header: AnyAddress, address: AnyAddress) -> Option<BlockOffset> {
        let (block, offset) = (self.get(header)?, address.bytes_past(header)? as u64);
        // An empty subview may start at the end.
        (offset <= block.bytes && block.kind != BlockKind::Flags).then_some(BlockOffset {
            header,
            offset,
            block_bytes: block.bytes,
            owner: block.owner,
        })
    }

    fn find_subview(&mut self, address: AnyAddress) -> Option<BlockOffset> {
        let last = self.subviews.get(&address).copied();
        if let Some((found, _)) = last.filter(|&(_, changes)| changes == self.changes) {
            return Some(found);
        }
        let found = last.and_then(|(last, _)| self.find_in(last.header, address));
        let found = found
            .filter(|found| self.by_header[&found.header].is_ordered)
            .or_else(|| self.search(address))?;
        if self.subviews.len() > self.cache_limit() {
            self.subviews.clear();
        }
        self.subviews.insert(address, (found, self.changes));
        Some(found)
    }

    fn search(&mut self, address: AnyAddress) -> Option<BlockOffset> {
        for header in self.unordered.drain(..) {
            if let Some(block) = self.by_header.get_mut(&header) {
                block.is_ordered = true;
                self.ordered.insert(header);
            }
        }
        self.find_in(*self.ordered.range(..address).next_back()?, address)
    }

    /// This limit keeps the two caches in proportion to the live blocks.
    fn cache_limit(&self) -> usize {
        self.by_header.capacity() + 1024
    }
}
