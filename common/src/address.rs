//! Values typed by the side of the machine that they belong to.

use std::fmt;

/// A value on the host. Only this kind can lead to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostValue<T>(T);

/// A value on a device. It compares, hashes and prints, but gives no access.
///
/// ```compile_fail
/// # use kokkoscope_common::{DeviceValue, HostValue};
/// let same = HostValue::new(16_usize) == DeviceValue::new(16_usize);
/// ```
///
/// ```compile_fail
/// # use kokkoscope_common::DeviceValue;
/// let address = DeviceValue::new(16_usize).get();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceValue<T>(T);

impl<T> HostValue<T> {
    /// Marks a value as the host's.
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    /// The value itself.
    pub fn get(self) -> T {
        self.0
    }
}

impl<T> DeviceValue<T> {
    /// Marks a value as a device's.
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl DeviceValue<usize> {
    /// The address that many bytes further on, or back. It wraps, as Kokkos's own arithmetic does.
    #[inline]
    pub fn offset(self, bytes: isize) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }

    /// How far this address lies past `start`, if it does.
    #[inline]
    pub fn bytes_past(self, start: Self) -> Option<usize> {
        self.0.checked_sub(start.0)
    }

    /// The same address as the host's.
    ///
    /// # Safety
    ///
    /// It must belong to a space that is plain host memory under another name.
    #[allow(unsafe_code)]
    pub unsafe fn assume_host(self) -> HostValue<usize> {
        HostValue(self.0)
    }
}

/// An address in an event. It prints as C's `%p` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// In plain or pinned host memory, or on the host side of a DualView.
    Host(HostValue<usize>),
    /// Anywhere else, managed memory and unknown spaces included.
    Device(DeviceValue<usize>),
}

impl Address {
    #[inline]
    pub(crate) fn new(raw: usize, on_device: bool) -> Self {
        if on_device { Self::Device(DeviceValue(raw)) } else { Self::Host(HostValue(raw)) }
    }

    #[inline]
    pub(crate) fn raw(self) -> usize {
        match self {
            Self::Host(HostValue(raw)) | Self::Device(DeviceValue(raw)) => raw,
        }
    }

    /// The address without its side, and so without access. It matches a DualView event to an
    /// allocation, whose sides differ for managed and pinned memory.
    #[inline]
    pub fn opaque(self) -> DeviceValue<usize> {
        DeviceValue(self.raw())
    }

    /// Kokkos sends a null address for an allocation that holds nothing.
    #[inline]
    pub fn is_null(self) -> bool {
        self.raw() == 0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.pad("(nil)") } else { f.pad(&format!("{:#x}", self.raw())) }
    }
}
