//! Times on the GPU's own clock, through CUPTI and without fences. Internal to the workspace.
//!
//! A driver callback tells each [`Consumer`] of every launch, on the launching thread. Later, CUPTI's thread
//! delivers what the GPU did, and a [`Join`] pairs the two by correlation id. So CUPTI need not record the
//! driver's calls themselves.
//!
//! Each tool has a [`DeviceTimer`] (`timer`). The timers are the `clients` of one `hub` for the process, which
//! runs the one `session` with CUPTI. `cuda` has the bindings to NVIDIA's libraries.
//!
//! Most of the cost is CUPTI's own. Turning its records of copies off around a launch costs more than they do,
//! and reusing or zeroing its buffers saves under one percent of a run.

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
pub use timer::{Consumer, DeviceTimer, Totals};
