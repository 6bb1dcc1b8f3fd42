//! The C side of a connector. It is public only for `export_tool!` and the workspace's own
//! libraries, and no part of the stable API.

#![allow(unsafe_code, missing_docs, clippy::missing_safety_doc)]

mod export;
mod fencing;
mod hooks;
mod library_list;
mod life;
mod signals;
mod watcher;

pub use library_list::libraries_to_the_right;
pub use life::{Connector, is_forked_child};
