//! What a Kokkos run measured, as plain data.
//!
//! The recorder makes a [`Profile`], a [`Merger`] joins those of many ranks, and each module of
//! [`formats`] is one view of it. The files are the stable interface; this crate is internal.

#![forbid(unsafe_code)]

mod builder;
pub mod estimate;
mod flat;
pub mod formats;
mod gap;
mod history;
mod join;
mod measure;
mod merge;
mod metric;
mod model;
mod narrow;
mod narrow_metrics;
mod partial;
mod pool;
mod ranks;
mod run;
mod source;
mod stats;
mod tree;
pub mod units;

pub use builder::TreeBuilder;
pub use gap::Gap;
pub use history::{History, Levels, Part, Slice, level_at};
pub use join::Join;
pub use kokkoscope_callsite::{StackId, Stacks};
pub use measure::{Measure, Owner};
pub use merge::Merger;
pub use metric::{Combine, Group, Layout, Metric, MetricHistories, MetricValues};
pub use model::{
    Alive, AllocationSite, DeviceUse, Node, Peak, PeakSpread, Profile, Section, SpaceMemory, Timing,
    Transfer, counts_as_kernel,
};
pub use partial::{Activity, Partial, TimedFrame};
pub use pool::{POOLS, Pool, pool_of};
pub use ranks::RankSet;
pub use run::{JOB, Run};
pub use source::Source;
pub use stats::{Spread, Stats};
pub use tree::{Subtree, Tree, preorder};
pub use units::Unit;

/// A position in [`Profile::nodes`].
pub type NodeIndex = u32;
