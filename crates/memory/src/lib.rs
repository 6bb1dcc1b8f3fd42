//! What the memory connectors share. Internal to the workspace.

#![forbid(unsafe_code)]

mod ledger;
mod live_map;
mod usage;

pub use ledger::{Ledger, Live, SpaceLedger};
pub use usage::{Moment, UsageLog};
