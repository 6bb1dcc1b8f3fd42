//! What a reader must know beside the figures: which run this is, and how far its figures can be trusted.

pub mod findings;
mod heading;
mod missing_data;
mod placement;
