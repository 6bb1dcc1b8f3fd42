//! Redirects the calls that a loaded library makes through the dynamic linker. Internal to the workspace.

#![allow(unsafe_code, reason = "it edits the dynamic linker's tables")]

mod stand_in;
mod tables;

pub use stand_in::{Arguments, Handler, Intercepted, cover_new_libraries};
pub use tables::redirect;
