//! Words that all parts of a status share.

use super::rank::Rank;
use crate::draw::terminal::shorten;
use crate::facts::names::short_name_alone;
use crate::units::time;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{RankSet, TimedFrame};

/// The room for a list of ranks.
pub const MOST_RANK_COLUMNS: usize = 60;
pub const EXITED: &str = "exited without finalizing Kokkos";

/// Returns text such as `3.20 s`, `14 min` or `2 h 05 min`.
pub fn duration(ns: u64) -> String {
    match ns / 60_000_000_000 {
        ..2 => time(ns as f64),
        minutes @ ..120 => format!("{minutes} min"),
        minutes => format!("{} h {:02} min", minutes / 60, minutes % 60),
    }
}

/// Returns text such as `rank 3` or `ranks 0-2, 7`.
pub fn ranks_in_words(ranks: &RankSet) -> String {
    format!(
        "rank{} {}",
        if ranks.count() > 1 { "s" } else { "" },
        shorten(&ranks.to_string(), MOST_RANK_COLUMNS)
    )
}

/// Returns text such as ``kernel `dot` ``.
pub fn frame_in_words(frame: &TimedFrame) -> String {
    let name = short_name_alone(frame.kind, &frame.name);
    match frame.kind {
        FrameType::Mpi => name,
        FrameType::Copy => format!("copy to `{name}`"),
        kind if kind.is_kernel() => format!("kernel `{name}`"),
        kind => format!("{kind} `{name}`"),
    }
}

/// A rank that has finalized Kokkos may still run, or may have failed later.
pub fn ending(rank: &Rank) -> &'static str {
    if rank.exited_without_finalize { EXITED } else { "finalized Kokkos" }
}

/// Returns text such as `got SIGSEGV` or `called MPI_Abort`.
pub fn cause_in_words(cause: &str) -> String {
    format!("{} {cause}", if cause.starts_with("SIG") { "got" } else { "called" })
}
