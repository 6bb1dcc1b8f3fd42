//! Turns the paths that a user names into the [`Report`] of one run.
//!
//! 1. `files` lists the files by their names, and `unsorted` looks into those whose names say nothing.
//! 2. [`Inputs`] sorts them into runs. `runs` does so for profiles, and `findings_files` for findings.
//! 3. A [`Selection`] picks a run, and `read` reads it. Each rank is narrowed to the [`Scope`] and then merged.
//!
//! `classic` reads the formats of the C++ tools. A file that cannot be read is [`Damaged`]: the report names it
//! and goes on, and it is an error only if no other file is left.

mod classic;
mod damaged;
pub mod files;
mod findings;
mod findings_files;
mod inputs;
mod merge;
mod read;
mod repeats;
mod report;
mod runs;
mod scope;
mod selection;
mod unsorted;

pub use damaged::Damaged;
pub use inputs::Inputs;
pub use merge::read_timer_file;
pub use repeats::Repeat;
pub(crate) use report::RankTime;
pub use report::Report;
pub use runs::RunFiles;
pub use scope::Scope;
pub use selection::Selection;
