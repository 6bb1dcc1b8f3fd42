//! Times on the GPU's own clock, through CUPTI and without fences. Internal to the workspace.
//!
//! A driver callback tells each [`Consumer`] of every launch, on the launching thread. Later,
//! CUPTI's thread delivers what the GPU did, and a [`Join`] pairs the two by correlation id.

mod busy;
mod clients;
mod cupti;
mod driver;
mod energy;
mod graphs;
mod hub;
mod join;
mod locate;
mod occupancy;
mod operation;
mod records;
mod schedule;
mod session;
mod timer;

pub use busy::BusyTime;
pub use driver::uuids_in_use;
pub use energy::{EnergyMeter, EnergyReading};
pub use join::Join;
pub use locate::CUPTI;
pub use occupancy::Capacity;
pub use operation::{Operation, OperationKind, Shape};
pub use session::Coverage;
pub use timer::{Consumer, DeviceTimer, GPU_TIMING, Totals};
