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
//! The repository's `template` folder is such a crate, ready to copy, with a unit test.
//!
//! # Events
//!
//! Kokkos does work for each hook that a library has, so a tool exports only the groups that it names.
//!
//! | Group | Methods of [`Tool`] | They get |
//! |---|---|---|
//! | `kernels` | [`begin_kernel`](Tool::begin_kernel), [`end_kernel`](Tool::end_kernel) | [`Kernel`], then the [`KernelId`] that the begin returned |
//! | `regions` | [`push_region`](Tool::push_region), [`pop_region`](Tool::pop_region) | [`Label`] |
//! | `memory` | [`allocate`](Tool::allocate), [`deallocate`](Tool::deallocate) | [`Allocation`] |
//! | `copies` | [`begin_copy`](Tool::begin_copy), [`end_copy`](Tool::end_copy) | [`DeepCopy`] |
//! | `fences` | [`begin_fence`](Tool::begin_fence), [`end_fence`](Tool::end_fence) | [`Fence`], then its [`KernelId`] |
//! | `sections` | [`create_section`](Tool::create_section) and the three after it | [`Label`], then the id that you chose |
//! | `markers` | [`mark`](Tool::mark) | [`Label`] |
//! | `dual_views` | [`dual_view_modify`](Tool::dual_view_modify), [`dual_view_sync`](Tool::dual_view_sync) | [`DualViewEvent`] |
//! | `metadata` | [`metadata`](Tool::metadata) | A key and a value |
//! | `tuning` | [`request_values`](Tool::request_values) and the four beside it | The types of [`tuning`] |
//!
//! Each event is also a value, an [`Event`], which [`Tool::event`] gets first.
//!
//! An event borrows from Kokkos for the call only. A [`Label`] is any bytes: key your tables by
//! [`Label::bytes`], and print the label itself, which demangles it and keeps it on one line.
//!
//! # The life of a tool
//!
//! [`Tool::start`] runs once, at the first `Kokkos::initialize`. [`Tool::report`] runs after the
//! last `Kokkos::finalize`, or at exit if there was none. Where the user asks for reports at signals
//! or for snapshots it runs more often, while events keep coming: see [`Occasion`].
//!
//! This crate owns every raw pointer and the life cycle. A panic stops at the C boundary: one
//! message, the tool goes quiet and the application runs on. That needs Cargo's default,
//! `panic = "unwind"`. Events before the first init or after the last finalize never reach the
//! tool. Nor do those of a forked child, unless the tool [follows forks](Tool::FOLLOWS_FORKS).
//!
//! # Threads and speed
//!
//! Events come from any thread, so a tool's methods take `&self`. A `Mutex` will do at first. For
//! kernels that take a microsecond or less:
//!
//! - [`PerThread`] gives each thread state of its own, which the report can still read.
//! - [`LabelMap`] remembers what you worked out for a label.
//! - [`frames`] keeps what each thread is inside of, and copes with any order of begins and ends.
//! - [`clock`] reads the cycle counter, to be converted in the report.
//!
//! # Timing on a GPU
//!
//! The launch of a device kernel returns before its work is done, and nothing waits for it unless
//! you ask. A tool that reads a clock returns `true` from [`Tool::wants_fences`].
//!
//! # Settings and output
//!
//! Declare each environment variable as a [`Setting`] and list it in [`Tool::SETTINGS`]: it then
//! shows in `--kokkos-tools-help`, and a bad value gets a warning.
//!
//! Write through [`Output`], not with `println!`. It keeps a report in order with the application's
//! own output, gives each rank of a parallel job its own files, and survives a closed pipe or a full
//! disk. [`Stream`] is for output that grows during the run, [`warnings`] for stderr.
//!
//! # Testing
//!
//! [`testing::Driver`] sends a tool events and returns its report, in a plain `cargo test`.

#![warn(missing_docs)]

pub mod abi;
mod address;
#[doc(hidden)]
pub mod boundary;
pub mod clock;
mod demangle;
mod device;
mod event;
mod frame_type;
pub mod frames;
mod label;
mod label_table;
mod label_text;
mod launcher;
mod output;
mod per_thread;
#[doc(hidden)]
pub mod runtime;
mod sections;
pub mod settings;
mod space;
pub mod testing;
pub mod text;
mod tool;
pub mod tuning;
pub mod warnings;

pub use address::{Address, DeviceValue, HostValue};
pub use demangle::demangle;
pub use device::{Backend, DeviceId, ExecutionSpace, SyncReason};
pub use event::{Allocation, CopySide, DeepCopy, DualViewEvent, Event, Fence, Kernel, KernelId};
pub use frame_type::FrameType;
pub use frames::MAX_DEPTH;
pub use label::Label;
pub use label_table::LabelMap;
pub use launcher::Launcher;
pub use output::{Occasion, Output, Stream};
pub use per_thread::{PerThread, ThreadState};
#[doc(inline)]
pub use runtime::{lock::lock, process};
pub use settings::Setting;
pub use space::{Space, SpaceHandle};
pub use tool::{Startup, Tool};
#[doc(hidden)]
pub use {output::Pace, sections::Sections};
