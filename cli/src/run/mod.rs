//! The commands that start a program under the tools.

mod child;
mod compare;
mod folder;
mod launch;
mod profile;
mod program;
mod summary;
mod version;
pub mod witness;

pub use compare::compare;
pub use folder::Folder;
pub use launch::launcher_with_peers;
pub use profile::run;
