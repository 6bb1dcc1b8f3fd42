//! The settings of our own connectors that the `kokkoscope` command sets or reads too.

#![allow(missing_docs, reason = "each has its help text")]

use super::Setting;

pub const PROFILE: Setting = Setting::new(
    "KOKKOSCOPE_PROFILE",
    "0, 1 or only",
    "Write HOST-PID.profile.json beside the report, or only that (default: 1 with several ranks or snapshots, else 0).",
);
pub const GPU_TIMING: Setting = Setting::new(
    "KOKKOSCOPE_GPU_TIMING",
    "fenced, device, sampled or auto",
    "Time GPU kernels between fences (default), on the device through CUPTI, on the device in short windows, or on the device if the program uses CUDA.",
);
pub const MPI_CALLS: Setting = Setting::flag(
    "KOKKOSCOPE_MPI_CALLS",
    "Time the program's MPI calls, and count their bytes. `kokkoscope run` turns it on.",
);
pub const DUALVIEW_KERNELS: Setting = Setting::flag(
    "KOKKOSCOPE_DUALVIEW_KERNELS",
    "On a CUDA GPU, turn the guard on and see what kernels read and write, through the Compute Sanitizer API (default: 0).",
);
