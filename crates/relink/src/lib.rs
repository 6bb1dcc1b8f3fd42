//! Lists the loaded libraries, and redirects the calls that they make. Internal to the workspace.

#![allow(unsafe_code, reason = "it edits the dynamic linker's tables")]

mod cover;
mod loaded;
mod stand_in;
mod tables;

pub use cover::{Callee, cover_new_libraries};
pub use loaded::{Loaded, with_loaded};
pub use stand_in::{Arguments, Handler, Intercepted};
