//! The functions of I/O and MPI that take a buffer, and the bytes that one call uses. Internal to the workspace.
//!
//! A checker intercepts them, since it sees no access that the operating system or MPI makes.

#![allow(unsafe_code, reason = "it reads the arguments of C functions")]

mod buffers;
mod requests;
mod table;

pub use buffers::Buffer;
pub use requests::{Completed, Effect, RequestCall, can_follow_requests, handle_at};
pub use table::{TransferFunction, Until, system_functions};
