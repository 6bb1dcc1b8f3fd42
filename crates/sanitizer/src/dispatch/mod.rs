//! x

mod accesses;
mod allocations;
mod copies;
mod fast_path;
mod launches;
mod process;

pub use fast_path::Sanitizer;
