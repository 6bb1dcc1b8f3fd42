//! The variables that turn the guard on.

use kokkoscope_common::Setting;
pub use kokkoscope_common::settings::of_command::DUALVIEW_KERNELS;

pub const GUARD: Setting = Setting::flag(
    "KOKKOSCOPE_DUALVIEW_GUARD",
    "Judge by what is really read and written, on a real GPU or with kokkoscope/fake_device.hpp. It protects pages.",
);
