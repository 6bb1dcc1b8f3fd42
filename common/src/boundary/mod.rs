//! The C side of a connector. It is public only for `export_tool!` and the workspace's own
//! libraries, and no part of the stable API.

#![allow(unsafe_code, missing_docs, clippy::missing_safety_doc)]

pub mod arguments;
mod connector;
mod export;
mod fencing;
mod library_list;
mod loaded_mark;
mod tuning;

pub use crate::allocator::{heap, is_short as is_memory_short, table_limit, use_own_heap};
pub use crate::capture::is_being_captured;
pub use crate::entry::{
    enter, is_forked_child, is_worker, may_report, spawn_without_signals, stop_panics, takes_events,
    this_thread, when_events_stop, without_signals,
};
pub use crate::library::{Library, Loaded, interpose, loads_and_unloads, with_loaded};
pub use crate::own_stack::on_own_stack;
pub use crate::owner::{Notice, OWN, Owner, catch_signals, owner, snapshot};
pub use crate::static_program::{declare_linked_in, is_static};
pub use connector::{Connector, report_safely, snapshot_interval_ns};
pub use export::{EXPORTED, NoFastPath};
pub use library_list::libraries_to_the_right;
pub use tuning::TuningCall;
