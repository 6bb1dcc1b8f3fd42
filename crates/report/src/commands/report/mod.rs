//! `kokkoscope report`: each module writes an [`Analysis`](crate::Analysis) in one format.
//!
//! # Adding a format
//!
//! 1. Add a file here, with `pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()>`, and
//!    declare it below. `folded.rs` is a short example.
//! 2. Add a variant to `Format` in `cli/src/arguments.rs`, which declares `--format`. Its comment is the help text.
//! 3. Add an arm for that variant to the `match` in `cli/src/report.rs`. The command knows this module as `formats`.
//! 4. Call it in `write_all` of `crates/report/tests/any_file_gives_a_report_or_an_error.rs`, and add its name to
//!    `FORMATS` in `tests/command/test_report_formats.py`.
//! 5. Describe the format in `docs/formats.md`.
//!
//! A format only arranges figures: a new figure goes into `analysis`, where all formats can have it. Every format
//! must have the timing method, from `Profile::describe_timing`, and the warnings, from `Analysis::brief_remarks`.
//! A label
//! can hold any character, so escape it.

pub mod csv;
pub mod folded;
pub mod hatchet;
pub mod html;
pub mod json;
pub mod markdown;
pub mod text;
pub mod trace;
