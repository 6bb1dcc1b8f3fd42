//! Hands the calls that the loaded libraries make to a handler. Internal to the workspace.

#![allow(unsafe_code, reason = "it edits the dynamic linker's tables")]

mod intercept;
mod stand_in;

pub use intercept::{Callee, intercept_everywhere, intercept_in_new_libraries};
pub use kokkoscope_common::runtime::{Loaded, with_loaded};
pub use stand_in::{Arguments, Handler, Intercepted};
