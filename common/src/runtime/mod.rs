//! What a tool needs to live inside someone else's process: a guarded entry, a heap and a stack of
//! its own, signals, and other libraries. The module is public only for `export_tool!` and the
//! workspace's own libraries, and is no part of the stable API.

#![allow(missing_docs, clippy::missing_safety_doc)]

pub(crate) mod allocator;
pub(crate) mod capture;
pub(crate) mod entry;
pub(crate) mod forks;
pub(crate) mod library;
mod library_list;
pub(crate) mod lock;
pub(crate) mod own_stack;
pub(crate) mod owner;
pub mod process;
pub(crate) mod static_program;
pub(crate) mod stdio;

pub use allocator::{heap, is_short as is_memory_short, table_limit, use_own_heap};
pub use capture::is_being_captured;
pub use entry::{
    enter, is_forked_child, is_worker, may_report, spawn_without_signals, stop_panics, takes_events,
    this_thread, when_events_stop, without_signals,
};
pub use library::{Library, Loaded, interpose, loads_and_unloads, with_loaded};
pub use library_list::libraries_to_the_right;
pub use own_stack::on_own_stack;
pub use owner::{Notice, OWN, Owner, catch_signals, owner, snapshot};
pub use static_program::{declare_linked_in, is_static};
