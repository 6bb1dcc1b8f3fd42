//! The figures that all kinds of rows are made of, and how two of them add up. Nothing here knows a profile.

pub mod history;
pub mod join;
pub mod metric;
pub mod ranks;
pub mod size_history;
pub mod stats;
pub mod version;
