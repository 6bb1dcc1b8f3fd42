//! All that touches the application's host memory or its instructions.

#![allow(unsafe_code)]

mod access;
mod host;
#[cfg_attr(not(target_arch = "x86_64"), path = "other_processors.rs")]
pub mod instruction;
pub mod pages;
mod zeroed;

pub use access::{Access, Fault, Resume, Rights};
pub use host::{HostMemory, PAGE, is_mapped, read_flags};
pub use pages::Pages;
pub use zeroed::Zeroed;
