//! What one thread is inside of, for connectors that keep no call tree.

use crate::{KernelId, MAX_DEPTH, RegionStack, ThreadState};

/// The open regions and kernels of one thread, with a `T` for each, in bounded memory.
pub struct ThreadFrames<T> {
    /// Pushed and popped by the connector itself.
    pub regions: RegionStack<T>,
    kernels: Vec<(u64, T)>,
}

impl<T> ThreadFrames<T> {
    /// A kernel past [`MAX_DEPTH`] open ones is not kept.
    #[inline]
    pub fn begin_kernel(&mut self, id: u64, kernel: T) {
        if self.kernels.len() < MAX_DEPTH {
            self.kernels.push((id, kernel));
        }
    }

    /// `None` if this thread has no such kernel open.
    #[inline]
    pub fn end_kernel(&mut self, id: KernelId) -> Option<T> {
        let position = self.kernels.iter().rposition(|(open_id, _)| *open_id == id.get())?;
        Some(self.kernels.remove(position).1)
    }

    /// The regions, outermost first, and then the kernels.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.regions.open().iter().chain(self.kernels.iter().map(|(_, kernel)| kernel))
    }
}

impl<T> Default for ThreadFrames<T> {
    fn default() -> Self {
        Self { regions: RegionStack::default(), kernels: Vec::new() }
    }
}

impl<T: Send + 'static> ThreadState for ThreadFrames<T> {
    fn new(_: usize) -> Self {
        Self::default()
    }

    fn thread_ended(&mut self) {
        *self = Self::default();
    }
}
