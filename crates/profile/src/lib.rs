//! What a Kokkos run measured, as plain data.
//!
//! The recorder makes a [`Profile`], a [`Merger`] joins those of many ranks, and each module of
//! [`formats`] is one view of it. The files are the stable interface; this crate is internal.

#![forbid(unsafe_code)]

mod breakdown;
mod builder;
mod callers;
pub mod cpp_type;
pub mod estimate;
mod flat;
pub mod formats;
mod gap;
mod held_back;
mod history;
mod host_time;
mod join;
pub mod liveness;
mod measure;
mod memory;
mod merge;
mod metric;
mod model;
mod narrow;
mod narrow_memory;
mod narrow_metrics;
mod partial;
mod pool;
mod ranks;
mod run;
mod source;
mod stats;
mod steady_loop;
mod sum;
mod times;
pub mod traffic;
mod tree;
pub mod units;
pub mod usage;
mod waiting;

pub use builder::TreeBuilder;
pub use callers::Caller;
pub use gap::Gap;
pub use held_back::{HeldBack, SelectorKind};
pub use history::{History, Levels, Part, Slice, level_at};
pub use host_time::enclosed;
pub use join::Join;
pub use kokkoscope_callsite::{StackId, Stacks};
pub use measure::{Measure, Owner};
pub use memory::{Alive, AllocationSite, Peak, PeakSpread, RegionPeak, SpaceMemory};
pub use merge::Merger;
pub use metric::{Combine, Group, Layout, Metric, MetricHistories, MetricValues};
pub use model::{
    Breakdown, DeviceUse, Node, OtherPhase, Phases, Profile, ProfileVersion, Section, Timing, Transfer,
    counts_as_kernel, is_fence_of_program,
};
pub use partial::{Activity, Partial, TimedFrame};
pub use pool::{POOLS, Pool, pool_of};
pub use ranks::RankSet;
pub use run::{JOB, Run};
pub use source::Source;
pub use stats::{Spread, Stats};
pub use steady_loop::LEAST_STEPS;
pub use times::{HostTime, OtherLevel, RankTime, SteadyLoop};
pub use tree::{Subtree, Tree, preorder};
pub use units::Unit;
pub use usage::Placement;
pub use waiting::{CallChooser, MatchedCall, MatchedCalls};

/// A position in [`Profile::nodes`].
pub type NodeIndex = u32;
