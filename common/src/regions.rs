//! The open regions of one thread, and the limit on their depth.

use crate::warnings;

/// The open regions of one thread, with a `T` for each, in bounded memory.
///
/// It counts a warning for a pop without a push, and for regions past [`MAX_DEPTH`]. Prefer
/// [`Frames`](crate::frames::Frames), which also knows kernels and other threads.
#[derive(Clone, Debug)]
pub struct RegionStack<T> {
    regions: Vec<T>,
    too_deep: u64,
}

/// How many frames of one thread are told apart. Deeper ones fold into one row.
pub const MAX_DEPTH: usize = 512;

impl<T> RegionStack<T> {
    /// Opens a region. False if it is too deep to be kept.
    #[inline]
    pub fn push(&mut self, region: T) -> bool {
        let is_kept = self.regions.len() < MAX_DEPTH;
        if is_kept {
            self.regions.push(region);
        } else {
            self.too_deep += 1;
            warnings::count(warnings::TOO_DEEP);
        }
        is_kept
    }

    /// Closes the innermost region, and returns it if it was kept.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return None;
        }
        self.regions.pop().or_else(|| {
            warnings::count(warnings::POP_WITHOUT_PUSH);
            None
        })
    }

    /// The kept regions, outermost first.
    #[inline]
    pub fn open(&self) -> &[T] {
        &self.regions
    }

    /// How many regions are open, kept or not.
    pub fn depth(&self) -> u64 {
        self.regions.len() as u64 + self.too_deep
    }

    /// Whether regions past the limit are open.
    pub fn is_too_deep(&self) -> bool {
        self.too_deep > 0
    }
}

impl<T> Default for RegionStack<T> {
    fn default() -> Self {
        Self { regions: Vec::new(), too_deep: 0 }
    }
}
