//! Tables as large as the application's views. Such a table may fail to fit, and costs nothing until it is written.

use kokkoscope_common::runtime::heap;
use std::alloc::Layout;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Integers that start at zero. The table bypasses the tool's allocator, which would look for room to report on it.
pub struct Zeroed<T>(NonNull<[T]>);

// SAFETY: the table owns its memory, as a `Box` does.
unsafe impl<T: Send> Send for Zeroed<T> {}

impl<T: Into<u32>> Zeroed<T> {
    pub fn new(length: usize) -> Option<Self> {
        let start = NonNull::new(heap::allocate_zeroed(Layout::array::<T>(length).ok()?))?;
        Some(Self(NonNull::slice_from_raw_parts(start.cast(), length)))
    }
}

impl<T> Deref for Zeroed<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is ours, and zero is a valid integer.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Zeroed<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory is ours, and zero is a valid integer.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Zeroed<T> {
    fn drop(&mut self) {
        // SAFETY: the memory came from the heap with this layout.
        unsafe { heap::free(self.0.as_ptr().cast(), Layout::for_value(self.0.as_ref())) };
    }
}
