//! Everything that touches the application's memory. None of it runs unless the guard is on.

#![allow(unsafe_code)]

mod handler;
mod instruction;
mod memory;
mod traps;

pub use handler::sees_faults_first;
pub use memory::{Flags, Memory, is_mapped};
pub use traps::{Trap, Traps, has_faults, ignore_reads, open_all};

pub const GUARD: kokkoscope_common::Setting = kokkoscope_common::Setting::flag(
    "KOKKOSCOPE_DUALVIEW_GUARD",
    "Protect stale pages and compare contents, to catch plain reads and unmarked writes.",
);
