//! The shadow memory. The sanitizer allocates all of Kokkos's memory itself, each allocation as a `block`.
//!
//! Each byte of a block has a [`state`], which [`pages`] finds from its address. Each word has an `origin`, which says
//! why it is stale or uninitialized. Threads share the shadow as plain [`cells`]. Those and `pages` are the only unsafe
//! code of this crate.

pub mod cells;
pub mod pages;
pub mod state;

pub(crate) mod block;
pub(crate) mod links;
pub(crate) mod origin;
pub(crate) mod quarantine;
