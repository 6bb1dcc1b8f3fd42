//! The C hooks that Kokkos calls. The module is public only for `export_tool!` and the workspace's
//! own libraries, and is no part of the stable API.

#![allow(unsafe_code, missing_docs, clippy::missing_safety_doc)]

pub mod arguments;
mod connector;
mod export;
mod fencing;
mod loaded_mark;
mod tuning;

pub use connector::{Connector, report_safely, snapshot_interval_ns};
pub use export::{EXPORTED, NoFastPath};
pub use tuning::TuningCall;
