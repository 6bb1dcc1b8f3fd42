//! Allocates and frees Kokkos's memory.

use crate::engine::{Engine, Thread};
use crate::events::{Allocation, OutOfMemory};

impl Engine {
    /// Returns the address of the header.
    pub fn allocate(&mut self, thread: &Thread, allocation: &Allocation) -> Result<usize, OutOfMemory> {
        let block = self.add_block(thread, allocation)?;
        self.look_for_manual_mirror(&block);
        Ok(block.header)
    }

    pub fn deallocate(&mut self, thread: &mut Thread, header: usize) {
        let Some(block) = self.block_at(header).filter(|it| !it.is_freed()) else { return };
        self.end_manual_mirror(&block);
        self.unlink_all(&block);
        self.put_in_quarantine(thread, block);
    }

    /// Poisons the scratch again, since each team finds it uninitialized.
    pub fn renew_scratch(&mut self, thread: &mut Thread, scratch: usize) {
        self.flush_deferred_checks(thread);
        if let Some(block) = self.block_at(scratch) {
            block.poison();
            block.forget_origins();
        }
    }
}
