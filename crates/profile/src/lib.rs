//! What a Kokkos run measured, as plain data. The files are the stable interface; this crate is internal.
//!
//! The recorder makes a [`Profile`]. Its data is in three folders, each built on the one before:
//!
//! - `values`: statistics, histories and metrics, which all rows share.
//! - `run`: what is known of the run as a whole.
//! - `model`: the profile and its rows.
//!
//! The other folders work on a profile:
//!
//! - `tree` builds and walks its call tree.
//! - `narrow` cuts out a window of time or a region.
//! - `steady_loop` finds its loop, set-up and wind-down.
//! - `merge` joins the profiles of many ranks.
//! - [`formats`] reads and writes its file, and the outputs of the C++ Kokkos Tools.

#![forbid(unsafe_code)]

pub mod cpp_type;
pub mod formats;
mod merge;
mod model;
mod narrow;
mod run;
mod steady_loop;
mod tree;
pub mod units;
mod values;

pub use kokkoscope_callsite::{StackId, Stacks};
pub use merge::Merger;
pub use model::callers::Caller;
pub use model::gap::Gap;
pub use model::loops::{HostTime, OtherLevel, RankTime, SteadyLoop};
pub use model::measure::{Measure, Owner};
pub use model::memory::{Alive, AllocationSite, Peak, PeakSpread, RegionPeak, SpaceMemory};
pub use model::node::{Node, Transfer, counts_as_kernel, is_fence_of_program};
pub use model::pool::{POOLS, Pool, pool_of};
pub use model::profile::{Breakdown, OtherPhase, Phases, Profile, ProfileVersion};
pub use model::section::Section;
pub use model::waiting::{CallChooser, MatchedCall, MatchedCalls};
pub use model::{estimate, traffic};
pub use run::held_back::{HeldBack, SelectorKind};
pub use run::identity::{JOB, Run};
pub use run::partial::{Activity, Partial, TimedFrame};
pub use run::source::Source;
pub use run::timing::{DeviceUse, Timing};
pub use run::usage::Placement;
pub use run::{liveness, usage};
pub use steady_loop::LEAST_STEPS;
pub use tree::builder::TreeBuilder;
pub use tree::host_time::enclosed;
pub use tree::preorder::preorder;
pub use tree::subtrees::{Subtree, Tree};
pub use units::Unit;
pub use values::history::{History, Part, Slice};
pub use values::join::Join;
pub use values::metric::{Combine, Group, Layout, Metric, MetricHistories, MetricValues};
pub use values::ranks::RankSet;
pub use values::size_history::{SizeHistory, size_at};
pub use values::stats::{Spread, Stats};

/// A position in [`Profile::nodes`].
pub type NodeIndex = u32;
