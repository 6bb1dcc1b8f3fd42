//! The sanitizer's runtime, which a program on the fake GPU is linked with in place of ThreadSanitizer's.
//!
//! This crate is the glue to C; the rules are in `crates/sanitizer`. The `entry_points` take the program's calls,
//! `runtime` leads them into the engine, and the `reporter` prints what that finds. Under `--tool traffic`, the same
//! calls go to the `meter`.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![allow(unsafe_code, reason = "all of it is called from C")]

mod entry_points;
mod halt;
mod lifecycle;
mod masks;
mod meter;
mod reporter;
mod runtime;
