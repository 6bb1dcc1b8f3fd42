//! x

pub mod cells;
pub mod pages;
pub mod state;

pub(crate) mod block;
pub(crate) mod links;
pub(crate) mod origin;
pub(crate) mod quarantine;
