//! What the sanitizer, the DualView checker and the view-of-views finder find. This crate is internal
//! to the workspace.
//!
//! A checker makes each [`Finding`], drops it if [`Suppressions`] hide it, and folds the rest into [`Causes`].
//! It prints them with [`text`] and saves them in a [`File`], which the command reads and [joins](Joined) with others.

pub mod advice;
pub mod annotations;
mod causes;
pub mod exit_code;
mod file;
mod finding;
mod join;
mod location;
pub mod origin;
mod project;
pub mod sanitizer;
mod shortlist;
pub mod suppressions;
pub mod text;

pub use causes::Causes;
pub use file::{File, Format, RegionSyncs, Syncs, View};
pub use finding::{Cost, Finding, RULES, Severity, Subject};
pub use join::{Coverage, Joined};
pub use location::{Location, short_kernel_name};
pub use shortlist::Shortlist;
pub use suppressions::Suppressions;
