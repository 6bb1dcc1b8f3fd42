//! What the GPU moved for a copy, and how fast.

use super::group::grouped;
use crate::gpu::GpuShare;
use kokkoscope_profile::{Layout, Metric, Unit};

/// `extrapolation` is a row's whole time divided by the part that windows saw.
pub fn measure(share: &GpuShare, extrapolation: f64) -> impl Iterator<Item = (Metric, u64)> + use<> {
    let bytes = Metric::sum("gpu_copied_bytes", "moved", Unit::Bytes);
    let time = Metric::sum("gpu_copy_ns", "", Unit::Nanoseconds);
    let rate = Metric::rate("gpu_copy_bytes_per_second", "rate", Unit::BytesPerSecond, &bytes, &time);
    let pageable = Metric::sum("gpu_pageable_bytes", "pageable", Unit::Bytes);
    let values = [share.copied_bytes, share.copy_ns, 0, share.pageable_bytes]
        .map(|it| (it as f64 * extrapolation).round() as u64);
    let metrics = grouped("Copies by the GPU", Layout::Columns, [bytes, time, rate, pageable]);
    metrics.into_iter().zip(values).filter(move |_| values[0] > 0)
}
