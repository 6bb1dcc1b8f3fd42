//! The variables that turn the guard on.

use kokkoscope_common::Setting;

pub const GUARD: Setting = Setting::flag(
    "KOKKOSCOPE_DUALVIEW_GUARD",
    "Judge by what is really read and written, on a real GPU or with kokkoscope/fake_device.hpp. It protects pages.",
);

pub const KERNELS: Setting = Setting::new(
    "KOKKOSCOPE_DUALVIEW_KERNELS",
    "0 or 1",
    "On a CUDA GPU, turn the guard on and see what kernels read and write, through the Compute Sanitizer API (default: 0).",
);
