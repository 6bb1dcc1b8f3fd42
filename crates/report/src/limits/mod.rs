//! Holds a run to absolute limits on what is counted.

mod check;
mod file;

pub use file::Limits;
