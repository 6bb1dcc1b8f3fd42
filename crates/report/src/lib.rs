//! Reads the files of a Kokkos run, and turns them into reports, advice and comparisons.
//!
//! [`Inputs`] finds the files and tells runs apart, and gives the [`Report`] of one run. An
//! [`Analysis`] works out once what all [`formats`] show. This crate is internal to the command.

#![forbid(unsafe_code)]

mod advice;
mod analysis;
mod callers;
mod checks;
mod comparison;
mod costs;
mod counts;
mod document;
mod error;
mod flaws;
pub mod formats;
mod gap_rows;
mod gaps;
mod gate;
mod groups;
mod limits;
mod load;
mod metric_groups;
mod names;
mod page;
mod placement;
mod places;
mod scaling;
mod source;
mod stack_counts;
pub mod status;
mod steps;
pub mod terminal;
mod traffic;
mod waiting;
mod waiting_causes;

pub use analysis::Analysis;
pub use comparison::*;
pub use document::Document;
pub use error::{Error, Result};
use kokkoscope_profile::units;
pub use limits::Limits;
pub use load::{Damaged, Inputs, Repeat, Report, RunFiles, Scope, Selection, read_timer_file};
pub use scaling::Scaling;
