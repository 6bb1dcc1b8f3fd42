//! Everything that touches a real GPU. None of it runs unless the guard is on.

#![allow(unsafe_code)]

mod kernels;
mod memory;
mod modules;
mod probe;
pub mod sanitizer;

pub use memory::{DeviceMemory, Scratch, is_waiting_for_this_thread};
pub use probe::{Probe, Seen, Watched};
