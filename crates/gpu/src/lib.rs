//! Times on the GPU's own clock, through CUPTI and without fences. Internal to the workspace.
//!
//! A driver callback tells each [`Consumer`] of every launch, on the launching thread. Later,
//! CUPTI's thread delivers what the GPU did, and a [`Join`] pairs the two by correlation id.

mod busy;
mod clients;
mod cuda;
mod hub;
mod join;
mod operation;
mod session;
mod timer;

pub use busy::BusyTime;
pub use cuda::driver::uuids_in_use;
pub use cuda::energy::{EnergyMeter, EnergyReading};
pub use cuda::locate::CUPTI;
pub use cuda::occupancy::Capacity;
pub use join::Join;
pub use operation::{Operation, OperationKind, Shape};
pub use session::Coverage;
pub use timer::{Consumer, DeviceTimer, GPU_TIMING, Totals};
