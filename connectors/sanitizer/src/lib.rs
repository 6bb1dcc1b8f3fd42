//! The entry points of the sanitizer.
//!
//! A program on the fake GPU is linked with this library, and reaches it from its instrumented `accesses` and
//! `atomics`, its `wrapped` functions, its `transfers` and the `backend`. Loaded as a Kokkos `tool`, the library
//! only asks the program's own copy for a file. Under `--tool traffic`, the same calls go to the `meter`.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(unsafe_code, reason = "all of it is called from C")]

mod entry_points;
mod halt;
mod lifecycle;
mod masks;
mod meter;
mod reporter;
mod runtime;
