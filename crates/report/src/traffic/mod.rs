//! What `--tool traffic` has counted, by the lines of the source.

mod lines;
mod remedy;

pub(crate) use lines::{Line, ordinal};
pub(crate) use remedy::{Remedies, Remedy, is_of_kokkos};
