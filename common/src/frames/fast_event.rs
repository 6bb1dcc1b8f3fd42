//! The begin or end of a kernel, fence or region, as a tool's fast path gets it.

#![allow(unsafe_code, missing_docs)]

use crate::{DeviceId, FrameType, Label};
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum FastEvent<'a> {
    Begin(FrameType, UnmeasuredLabel<'a>, DeviceId),
    /// With the id that Kokkos has kept, unless it is a region's.
    End(FrameType, Option<u64>),
}

/// A label whose length is not known, so that one pass over it is enough to confirm a guess.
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

/// A label that lasts, with a zero byte after it. Clones share it.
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
