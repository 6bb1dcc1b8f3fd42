//! Everything that touches the application's memory. None of it runs unless the guard is on.

#![allow(unsafe_code)]

mod access;
#[cfg_attr(not(target_arch = "x86_64"), path = "other_processors.rs")]
pub mod instruction;
mod memory;
pub mod pages;
mod zeroed;

use kokkoscope_common::Setting;

pub use access::{Access, Fault, Resume, Rights};
pub use memory::{Flags, Memory, PAGE, is_mapped};
pub use pages::{Pages, open_all};
pub use zeroed::Zeroed;

pub const GUARD: Setting = Setting::flag(
    "KOKKOSCOPE_DUALVIEW_GUARD",
    "Judge by what is really read and written, on a real GPU or the header's fake device. It protects pages.",
);
