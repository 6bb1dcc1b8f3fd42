//! The metrics that come from the GPUs' records, and not from events.

pub mod copies;
pub mod energy;
mod group;
pub mod idle;
pub mod shapes;
