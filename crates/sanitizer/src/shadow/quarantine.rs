//! Freed blocks keep their addresses for a while, so that a late use is told apart from one of a new view.

use super::block::Block;
use std::collections::VecDeque;
use std::sync::Arc;

const MOST_BLOCKS: usize = 1024;
const MOST_ADDRESSES: usize = 1 << 30;
const MOST_MEMORY: usize = 4 << 20;
/// A larger block gives its memory back at once, and keeps only its addresses.
const LARGEST_KEPT: usize = 128 << 10;

#[derive(Default)]
pub struct Quarantine {
    blocks: VecDeque<Arc<Block>>,
    addresses: usize,
    memory: usize,
}

impl Quarantine {
    pub fn add(&mut self, block: Arc<Block>) {
        let (addresses, memory) = cost(&block);
        if memory == 0 {
            block.release_pages();
        }
        (self.addresses, self.memory) = (self.addresses + addresses, self.memory + memory);
        self.blocks.push_back(block);
    }

    /// The newest block stays, whatever its size.
    pub fn is_overfull(&self) -> bool {
        let is_large = self.addresses > MOST_ADDRESSES || self.memory > MOST_MEMORY;
        self.blocks.len() > MOST_BLOCKS || self.blocks.len() > 1 && is_large
    }

    pub fn take_oldest(&mut self) -> Option<Arc<Block>> {
        let block = self.blocks.pop_front()?;
        let (addresses, memory) = cost(&block);
        (self.addresses, self.memory) = (self.addresses - addresses, self.memory - memory);
        Some(block)
    }
}

/// Returns the bytes of addresses and of memory that a freed block takes, with its shadow.
fn cost(block: &Block) -> (usize, usize) {
    let bytes = 3 * block.pages().len();
    (bytes, if block.pages().len() > LARGEST_KEPT { 0 } else { bytes })
}
