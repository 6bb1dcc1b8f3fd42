//! What `--tool traffic` has counted, by the lines of the source, and the remedy for each line.
//!
//! A GPU runs 32 iterations in step, as a *warp*. One load or store of a warp is a *request*, and memory moves
//! in *sectors* of 32 bytes. The *moved* bytes are all sectors that are stored, and those of loads that miss
//! the first-level cache. The kernel uses the *needed* part of those, and the rest is *wasted*. *Hidden* bytes
//! are not asked for either, but cost nothing: the cache has their sector already, or keeps it until the rest
//! is used.
//!
//! A new remedy is a variant of `Remedy`, an arm in `Remedies::of`, and its rule and words in `wording.rs`.

mod lines;
mod remedy;
mod table;
mod wording;

pub(crate) use lines::TrafficLine;
pub(crate) use remedy::{Remedies, Remedy, is_of_kokkos};
pub(crate) use wording::{good_tile, in_braces};
