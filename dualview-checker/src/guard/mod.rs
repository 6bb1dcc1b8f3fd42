//! Everything that touches the application's memory. None of it runs unless the guard is on.

#![allow(unsafe_code)]

mod access;
pub mod fake_gpu;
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

pub const GUARD: Setting = Setting::new(
    "KOKKOSCOPE_DUALVIEW_GUARD",
    "0, 1 or auto",
    "Judge by what is really read and written; auto does so on a fake device (default: 0).",
);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Off,
    On,
    OnFakeDevice,
}

impl Mode {
    pub fn from_settings() -> Self {
        match GUARD.raw() {
            Some(value) if value.eq_ignore_ascii_case("auto") => Self::OnFakeDevice,
            _ if GUARD.is_on() => Self::On,
            _ => Self::Off,
        }
    }
}
