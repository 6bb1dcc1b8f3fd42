//! The C side of a connector. It is public only for `export_tool!` and the workspace's own
//! libraries, and no part of the stable API.

#![allow(unsafe_code, missing_docs, clippy::missing_safety_doc)]

mod export;
mod fencing;
mod hooks;
mod life;
mod signals;
mod watcher;

pub use life::{Connector, is_forked_child};
