//! The kit for writing a Kokkos tool in safe Rust.
//!
//! A connector implements [`Tool`] and names the event groups that it wants in [`export_tool!`].
//! Built as a `cdylib`, it is a library that `KOKKOS_TOOLS_LIBS` can name.
//!
//! ```
//! use kokkoscope_common::{Kernel, KernelId, Output, Startup, Tool, export_tool};
//! use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
//!
//! struct Launches(AtomicU64);
//!
//! impl Tool for Launches {
//!     const NAME: &str = "launches";
//!     const ABOUT: &str = "Counts kernel launches.";
//!
//!     fn start(_: &Startup) -> Self {
//!         Launches(AtomicU64::new(0))
//!     }
//!
//!     fn begin_kernel(&self, _: Kernel<'_>) -> KernelId {
//!         self.0.fetch_add(1, Relaxed).into()
//!     }
//!
//!     fn report(&self, out: &Output) -> std::io::Result<()> {
//!         out.print(format_args!("{:?} kernels\n", self.0))
//!     }
//! }
//!
//! export_tool!(Launches: kernels);
//! ```
//!
//! This crate owns every raw pointer and the life cycle. A panic stops at the C boundary: one
//! message, the tool goes quiet and the application runs on. Events before the first init, after
//! the last finalize or in a forked child never reach the tool.

#![warn(missing_docs)]

pub mod abi;
mod address;
#[doc(hidden)]
pub mod boundary;
pub mod clock;
mod demangle;
mod device;
mod event;
mod frame;
mod label;
mod launcher;
mod output;
mod per_thread;
pub mod process;
mod regions;
pub mod settings;
mod space;
pub mod text;
mod tool;
pub mod warnings;

pub use address::{Address, DeviceValue, HostValue};
pub use demangle::demangle;
pub use device::{Backend, DeviceId, ExecutionSpace, SyncReason};
pub use event::{Allocation, CopySide, DeepCopy, DualViewEvent, Fence, Kernel, KernelId};
pub use frame::FrameType;
pub use label::{Label, LabelMap};
pub use launcher::Launcher;
pub use output::{Occasion, Output, Stream};
pub use per_thread::{PerThread, ThreadState};
pub use regions::{MAX_DEPTH, RegionStack};
pub use settings::Setting;
pub use space::{Space, SpaceHandle};
pub use tool::{Startup, Tool};
