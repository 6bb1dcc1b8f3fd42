//! Hands the calls that the loaded libraries make to a handler. Internal to the workspace.

#![allow(unsafe_code, reason = "it edits the dynamic linker's tables")]

mod cover;
mod stand_in;

pub use cover::{Callee, cover_for_good, cover_new_libraries};
pub use kokkoscope_common::runtime::{Loaded, with_loaded};
pub use stand_in::{Arguments, Handler, Intercepted};
