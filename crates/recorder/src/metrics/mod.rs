//! What is measured of each frame beside its time. A new metric is a file here and a line in `METERS`.

mod allocated_bytes;
pub mod gpu;
mod meter;
mod mpi_bytes;
pub mod usage;

use kokkoscope_common::Event;
use kokkoscope_profile::Metric;

const METERS: &[meter::Meter] = &[allocated_bytes::METER, mpi_bytes::METER];

/// By position in `METERS`.
pub type Values = [u64; METERS.len()];

pub fn all() -> impl Iterator<Item = &'static Metric> {
    METERS.iter().map(|meter| &meter.metric)
}

/// The compiler works this out for each hook, so an event that no metric wants costs nothing.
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
        more(meter).inspect(|&more| meter.metric.over_calls.add(value, more));
    }
}
