//! Reads the files of a Kokkos run, and turns them into reports, advice and comparisons. This crate is internal
//! to the `kokkoscope` command.
//!
//! Its folders are its stages:
//!
//! | Folder | Job | Imports |
//! |---|---|---|
//! | `load` | [`Inputs`] finds the files and tells runs apart, and reads the [`Report`] of one run | `facts` |
//! | `facts` | What a profile alone tells: phases, host time, short names, source locations and source text | |
//! | `analysis` | An [`Analysis`] of a report gives its costs, counts, groups, advice and remarks | `load`, `facts` |
//! | `commands` | What `report`, `compare` and `diff`, `check`, `scaling` and `status` say | All others |
//! | `draw` | Paragraphs and tables for a terminal, as Markdown or on a page | |
//!
//! # Where new things go
//!
//! - **A report format** is a file in `commands/report/`, a variant of `Format` in `cli/src/arguments.rs`, and
//!   an arm in `cli/src/report.rs`. `commands/report/mod.rs` has the steps.
//! - **A piece of advice** is a function in `analysis/advice/`, and a line in `advise`. The formats and the command
//!   need no change. `analysis/advice/mod.rs` has the steps.
//! - **A metric** needs nothing here. The profile describes its metrics, and the formats walk that list.

#![forbid(unsafe_code)]

mod analysis;
mod commands;
mod draw;
mod error;
mod facts;
mod load;

pub use analysis::Analysis;
pub use commands::check::Limits;
pub use commands::compare::{Comparison, Elapsed, Execution, LEAST_TURNS, MOST_TURNS, Threshold};
pub use commands::scaling::Scaling;
pub use commands::{report as formats, status};
pub use draw::document::Document;
pub use draw::terminal;
pub use error::{Error, Result};
use kokkoscope_profile::units;
pub use load::{Damaged, Inputs, Repeat, Report, RunFiles, Scope, Selection, read_timer_file};
