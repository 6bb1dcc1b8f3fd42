//! What is measured of each frame beside its time.
//!
//! # Adding a metric that Kokkos's events or MPI calls give
//!
//! 1. Copy `allocated_bytes.rs` to a new file in this folder.
//! 2. Give its `Metric` a name, a title and a unit. `Metric::sum` adds up over calls and ranks, and
//!    `Metric::max` keeps the largest. The name becomes a key in JSON and a column in CSV.
//! 3. Say in `measure` what an event adds, and in `of_mpi` what an MPI call adds.
//! 4. Declare the module below, and add its `METER` to `METERS`.
//! 5. Add a case to `crates/recorder/tests/a_profile_accounts_for_every_event.rs`, and the name to `docs/formats.md`.
//!
//! A profile describes its own metrics, so the merge and the reports need no change. Two things keep events
//! from a meter. A connector gets only the groups of events that its `export_tool!` names. And kernels, regions
//! and fences mostly take `thread/fast_path.rs`, which measures nothing, so a meter that counts those must also
//! turn that path off, through `Recorder::may_go_fast`.
//!
//! # Adding a metric from the GPUs' records
//!
//! Sum the figure in `GpuShare` (`gpu/rows.rs`), describe it in a file like `metrics/gpu/copies.rs`, and call
//! that file's `measure` in `builder/gpu.rs`. The metrics from a thread's samples are in `usage.rs`.

mod allocated_bytes;
pub mod gpu;
mod meter;
mod mpi_bytes;
pub mod usage;

use kokkoscope_common::Event;
use kokkoscope_profile::Metric;

const METERS: &[meter::Meter] = &[allocated_bytes::METER, mpi_bytes::METER];

/// A frame's value of each metric, in the order of `METERS`.
pub type Values = [u64; METERS.len()];

pub fn all() -> impl Iterator<Item = &'static Metric> {
    METERS.iter().map(|meter| &meter.metric)
}

/// Whether any meter measures this event. The compiler evaluates this for each hook, so an event that no meter
/// wants costs nothing.
#[inline(always)]
pub fn wants(event: &Event<'_>) -> bool {
    METERS.iter().any(|meter| (meter.measure)(event).is_some())
}

#[inline(always)]
pub fn measure(event: &Event<'_>, values: &mut Values) {
    add(values, |meter| (meter.measure)(event));
}

pub fn measure_mpi(bytes: u64, values: &mut Values) {
    add(values, |meter| (meter.of_mpi)(bytes));
}

#[inline(always)]
fn add(values: &mut Values, more: impl Fn(&meter::Meter) -> Option<u64>) {
    for (meter, value) in METERS.iter().zip(values) {
        if let Some(more) = more(meter) {
            meter.metric.over_calls.add(value, more);
        }
    }
}
