//! Tables as large as the application's views. They may fail to fit, and cost nothing until they are written.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// Integers that start at zero. They are outside the tool's allocator, whose reserve would grow with them.
pub struct Zeroed<T>(NonNull<[T]>);

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl<T: Send> Send for Zeroed<T> {}

impl<T: Into<u32>> Zeroed<T> {
    pub fn new(length: usize) -> Option<Self> {
        // SAFETY: any size is allowed.
        let start = NonNull::new(unsafe { libc::calloc(length.max(1), size_of::<T>()) })?;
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
        // SAFETY: as above.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for Zeroed<T> {
    fn drop(&mut self) {
        // SAFETY: it came from `calloc`.
        unsafe { libc::free(self.0.as_ptr().cast()) };
    }
}
