//! The metrics that come from the GPUs' records, and not from events.

pub mod copies;
pub mod energy;
pub mod idle;
pub mod shapes;
mod shown;
