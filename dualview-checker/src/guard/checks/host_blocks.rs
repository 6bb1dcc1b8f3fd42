//! The allocations in host memory, by address, so that a fault or a buffer leads to its view.

use crate::guard::memory::HostMemory;
use crate::tracker::{AnyAddress, Side, ViewId};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;

pub struct HostBlock {
    pub memory: HostMemory,
    pub side: Side,
    /// The view whose shadow protects the pages.
    pub view: Option<ViewId>,
    /// The generation changes with `view`, so that an old pin is not released on a new shadow.
    pub generation: u64,
    /// A block without a view counts its pins too, since it may get a view while a transfer is under way.
    pub pins: u32,
}

#[derive(Default)]
pub struct HostBlocks {
    by_start: BTreeMap<usize, HostBlock>,
    start_by_header: HashMap<AnyAddress, usize>,
    generations: u64,
}

impl HostBlocks {
    pub fn add(&mut self, header: AnyAddress, memory: HostMemory, side: Side) {
        self.generations += 1;
        let block = HostBlock { memory, side, view: None, generation: self.generations, pins: 0 };
        self.by_start.insert(memory.start, block);
        self.start_by_header.insert(header, memory.start);
    }

    pub fn remove(&mut self, header: AnyAddress) {
        if let Some(start) = self.start_by_header.remove(&header) {
            self.by_start.remove(&start);
        }
    }

    pub fn get(&mut self, start: usize) -> Option<&mut HostBlock> {
        self.by_start.get_mut(&start)
    }

    /// The starts of the blocks that these addresses touch.
    pub fn over(&self, bytes: &Range<usize>) -> impl Iterator<Item = usize> {
        let end = |it: &HostMemory| if it.owns_its_pages { it.pages().end } else { it.start + it.bytes };
        let before_end = self.by_start.range(..bytes.end).rev().map(|(_, block)| block.memory);
        before_end.take_while(move |it| !bytes.is_empty() && end(it) > bytes.start).map(|it| it.start)
    }

    pub fn set_view(&mut self, start: usize, view: Option<ViewId>) {
        self.generations += 1;
        if let Some(block) = self.by_start.get_mut(&start) {
            (block.view, block.generation) = (view, self.generations);
        }
    }
}
