//! What `--tool traffic` has counted, by the lines of the source.

mod lines;
mod remedy;
mod table;
mod wording;

pub(crate) use lines::TrafficLine;
pub(crate) use remedy::{Remedies, Remedy, is_of_kokkos};
pub(crate) use wording::{good_tile, in_braces};
