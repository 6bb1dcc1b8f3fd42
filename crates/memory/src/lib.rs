//! What the memory connectors share. Internal to the workspace.

#![forbid(unsafe_code)]

mod ledger;
mod live_map;
mod open_frames;
mod usage;

pub use ledger::{Ledger, Live, SpaceLedger};
pub use open_frames::OpenFrames;
pub use usage::{Moment, UsageLog};
