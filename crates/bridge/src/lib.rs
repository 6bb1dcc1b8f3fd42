//! Shows Kokkos events in another profiler. Internal to the workspace.
//!
//! A connector implements [`Vendor`] and exports a [`Bridge`] of it. The vendor then sees ranges that nest
//! properly on each thread, whatever the program sends.

mod bridge;
mod focus;
pub mod itt;
mod library;
pub mod nvtx;
mod ranges;
mod vendor;

pub use bridge::Bridge;
pub use focus::Focus;
pub use library::find_library;
pub use vendor::{Fences, GLOBAL_FENCES, Kind, Vendor, c_string, domain_name};
