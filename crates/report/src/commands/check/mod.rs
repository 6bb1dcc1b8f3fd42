//! Holds a run to absolute limits on what is counted.

mod document;
mod limits;
mod measure;

pub use limits::Limits;
