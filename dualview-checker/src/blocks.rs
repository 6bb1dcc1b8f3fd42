//! The live allocations, found by any address inside them.

use crate::state::{Side, ViewId};
use hashbrown::HashMap;
use kokkoscope_common::{Address, Allocation, DeviceValue};
use kokkoscope_findings::sanitizer::FAKE_GPU_SPACE;
use std::collections::BTreeSet;

/// An address of either side. It orders and compares, and never leads to memory.
pub type AnyAddress = DeviceValue<usize>;

/// What DualView events subtract from a view's data, and the header that precedes it on most builds.
pub const HEADER_BYTES: usize = 128;
const AMD_HEADER_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Host,
    /// The two counters of a DualView, on the host.
    Flags,
    FakeDevice,
    /// It is only ever copied from, by the driver.
    Cuda,
    /// Other device memory, and managed, pinned or unknown memory, which is never touched.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The header.
    pub address: Address,
    pub bytes: u64,
    /// For flags, the newest view that they count for.
    pub owner: Option<(ViewId, Side)>,
    pub kind: Kind,
    /// Several DualViews with flags of their own may use it.
    pub is_shared: bool,
    /// Its start among the guard's areas.
    pub area: Option<usize>,
    is_ordered: bool,
}

impl Block {
    pub fn new(allocation: Allocation<'_>) -> Self {
        let kind = match allocation.space.bytes() {
            b"Host" if allocation.label.bytes() == b"DualView::modified_flags" => Kind::Flags,
            b"Host" => Kind::Host,
            FAKE_GPU_SPACE => Kind::FakeDevice,
            b"Cuda" => Kind::Cuda,
            _ => Kind::Other,
        };
        let Allocation { address, bytes, .. } = allocation;
        Self { address, bytes, owner: None, kind, is_shared: false, area: None, is_ordered: false }
    }

    pub fn header(&self) -> AnyAddress {
        self.address.opaque()
    }
}

/// Where an address lies.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub header: AnyAddress,
    /// From the start of the data.
    pub offset: u64,
    pub block_bytes: u64,
    pub owner: Option<(ViewId, Side)>,
}

impl Found {
    /// Kokkos rounds an allocation up to 8 bytes.
    pub fn is_covered_by(&self, bytes: u64) -> bool {
        bytes.saturating_add(8) > self.block_bytes
    }
}

#[derive(Default)]
pub struct Blocks {
    by_header: HashMap<AnyAddress, Block>,
    /// For subviews. It is filled only when one is looked up, so most allocations never pay for it.
    ordered: BTreeSet<AnyAddress>,
    /// The blocks that `ordered` lacks, and some that have been freed.
    unordered: Vec<AnyAddress>,
    /// Where each subview was last found, and `changes` at that time.
    subviews: HashMap<AnyAddress, (Found, u64)>,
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

    pub fn insert(&mut self, block: Block) {
        if self.unordered.len() > self.limit() {
            self.unordered.clear();
            self.unordered.extend(self.by_header.values().filter(|it| !it.is_ordered).map(Block::header));
        }
        self.by_header.insert(block.header(), block);
        self.unordered.push(block.header());
    }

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
        self.by_header.get_mut(&header).inspect(|block| self.changes += u64::from(block.is_ordered))
    }

    /// The block of a view, by its data less [`HEADER_BYTES`].
    #[inline]
    pub fn find(&mut self, address: AnyAddress) -> Option<Found> {
        let address = address.offset(HEADER_BYTES as isize - self.header_bytes() as isize);
        self.find_in(address, address).or_else(|| self.find_subview(address))
    }

    #[inline]
    fn find_in(&self, header: AnyAddress, address: AnyAddress) -> Option<Found> {
        let (block, offset) = (self.get(header)?, address.bytes_past(header)? as u64);
        // An empty subview may start at the end.
        (offset <= block.bytes && block.kind != Kind::Flags).then_some(Found {
            header,
            offset,
            block_bytes: block.bytes,
            owner: block.owner,
        })
    }

    fn find_subview(&mut self, address: AnyAddress) -> Option<Found> {
        let last = self.subviews.get(&address).copied();
        if let Some((found, _)) = last.filter(|&(_, changes)| changes == self.changes) {
            return Some(found);
        }
        let found = last.and_then(|(last, _)| self.find_in(last.header, address));
        let found = found
            .filter(|found| self.by_header[&found.header].is_ordered)
            .or_else(|| self.search(address))?;
        if self.subviews.len() > self.limit() {
            self.subviews.clear();
        }
        self.subviews.insert(address, (found, self.changes));
        Some(found)
    }

    fn search(&mut self, address: AnyAddress) -> Option<Found> {
        for header in self.unordered.drain(..) {
            if let Some(block) = self.by_header.get_mut(&header) {
                block.is_ordered = true;
                self.ordered.insert(header);
            }
        }
        self.find_in(*self.ordered.range(..address).next_back()?, address)
    }

    /// Keeps the two caches in proportion to the live blocks.
    fn limit(&self) -> usize {
        self.by_header.capacity() + 1024
    }
}
