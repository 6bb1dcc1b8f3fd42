//! All that touches a CUDA GPU. The driver and the Compute Sanitizer API are found at run time.

#![allow(unsafe_code)]

pub mod compute_sanitizer;
mod kernels;
mod memory;
mod modules;
mod probe;

pub use memory::{DeviceMemory, Scratch, is_waiting_for_this_thread};
pub use probe::{KernelAccesses, Probe, ProbedView};
