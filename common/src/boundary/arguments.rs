//! Turns the C arguments of a hook into the parts of an event.
//!
//! Every `unsafe fn` here asks the same of its caller: pointers are null or as Kokkos passes them,
//! valid for the call. Each label that they make is followed by its zero byte.

use crate::{Address, Allocation, CopySide, DualViewEvent, KernelId, Label, SpaceHandle};
use std::ffi::{CStr, c_char, c_int, c_void};

impl Label<'_> {
    /// The label behind a hook's argument. Null counts as empty.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_c(label: *const c_char) -> Self {
        // SAFETY: the caller passes null or a C string.
        Self::new(unsafe { CStr::from_ptr(if label.is_null() { c"".as_ptr() } else { label }) }.to_bytes())
    }
}

/// Keeps all 64 bits, which the boundary or a chained tool may have used.
#[inline(always)]
pub fn id(raw: u64) -> KernelId {
    KernelId(raw)
}

#[inline(always)]
pub unsafe fn store<V>(place: *mut V, value: V) {
    // SAFETY: the caller passes null or a place to write.
    if let Some(place) = unsafe { place.as_mut() } {
        *place = value;
    }
}

#[inline(always)]
pub unsafe fn side(space: &SpaceHandle, label: *const c_char, at: *const c_void) -> CopySide<'_> {
    // SAFETY: see the module's contract.
    let label = unsafe { Label::from_c(label) };
    CopySide { space, label, address: Address::new(at.expose_provenance(), !space.is_host()) }
}

#[inline(always)]
pub fn allocation(CopySide { space, label, address }: CopySide<'_>, bytes: u64) -> Allocation<'_> {
    Allocation { space, label, address, bytes }
}

#[inline(always)]
pub fn dual_view(label: Label<'_>, at: *const c_void, on_device: bool) -> DualViewEvent<'_> {
    DualViewEvent { label, address: Address::new(at.expose_provenance(), on_device) }
}

/// The pointer that Kokkos passed, for a library that passes the event on.
#[inline(always)]
pub fn pointer(address: Address) -> *const c_void {
    std::ptr::with_exposed_provenance(address.raw())
}

pub unsafe fn words<'a>(count: c_int, words: *mut *mut c_char) -> impl Iterator<Item = Label<'a>> {
    let count = if words.is_null() { 0 } else { count.max(0) as usize };
    // SAFETY: see the module's contract. There are `count` words.
    (0..count).map(move |index| unsafe { Label::from_c(*words.add(index)) })
}
