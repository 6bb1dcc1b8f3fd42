//! What each subcommand of `kokkoscope` says. The crate in `cli` parses the arguments and prints the result.

pub mod check;
pub mod compare;
pub mod report;
mod run_gate;
pub mod scaling;
pub mod status;
