//! The commands that start a program under the tools.

mod child;
mod compare;
mod files;
mod folder;
mod gate;
mod launch;
mod loaded_mark;
mod no_profile;
mod peers;
mod program;
mod run_command;
mod signals;
mod summary;
mod version;
pub mod witness;

pub use compare::compare;
pub use folder::Folder;
pub use launch::launcher_with_peers;
pub use run_command::run;
