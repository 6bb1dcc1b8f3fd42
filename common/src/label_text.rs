//! Labels as C strings, for the fast path: one `strcmp` confirms a guess, with no `strlen` before it.

#![allow(unsafe_code, missing_docs)]

use crate::Label;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::sync::Arc;

/// A hook's label, whose length has not been measured.
#[derive(Clone, Copy)]
pub struct UnmeasuredLabel<'a>(*const c_char, PhantomData<&'a CStr>);

impl UnmeasuredLabel<'_> {
    /// # Safety
    /// The pointer is null or a C string.
    #[inline(always)]
    pub unsafe fn from_c(label: *const c_char) -> Self {
        Self(if label.is_null() { c"".as_ptr() } else { label }, PhantomData)
    }
}

/// A stored label, with a zero byte after it. Clones share the bytes.
#[derive(Clone)]
pub struct LabelText(Arc<[u8]>);

impl LabelText {
    pub fn new(label: Label<'_>) -> Self {
        Self(label.bytes().iter().copied().chain([0]).collect())
    }

    #[inline(always)]
    pub fn label(&self) -> Label<'_> {
        Label::new(&self.0[..self.0.len() - 1])
    }

    #[inline(always)]
    pub fn is(&self, label: UnmeasuredLabel<'_>) -> bool {
        // SAFETY: both are C strings.
        unsafe { libc::strcmp(label.0, self.0.as_ptr().cast()) == 0 }
    }
}
