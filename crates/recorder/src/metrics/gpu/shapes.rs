//! How a kernel is launched, and how much of the GPU that lets it use.

use super::group::grouped;
use crate::gpu::GpuShare;
use kokkoscope_gpu::{Capacity, Shape};
use kokkoscope_profile::{Group, Layout, Metric, Unit};

const TITLE: &str = "Launches on the GPU";

pub fn measure(share: &GpuShare, capacity: Option<Capacity>) -> impl Iterator<Item = (Metric, u64)> + use<> {
    let metrics = [
        Metric::max("gpu_grid_blocks", "grid", Unit::Count),
        Metric::max("gpu_block_threads", "block", Unit::Count),
        Metric::max("gpu_registers", "registers", Unit::Count),
        Metric::max("gpu_shared_bytes", "shared", Unit::Bytes),
        Metric::max("gpu_occupancy_percent", "occupancy", Unit::Percent),
        Metric::max("gpu_fill_percent", "fill", Unit::Percent),
    ];
    let shape @ Shape { blocks, threads, registers, shared_bytes } = share.shape;
    let percent = |share: f64| (100.0 * share).round().max(1.0) as u64;
    let shares = capacity.into_iter().flat_map(move |it| [it.occupancy(shape), it.fill(shape)].map(percent));
    let values = [blocks, threads.into(), registers.into(), shared_bytes.into()].into_iter().chain(shares);
    grouped(TITLE, Layout::Columns, metrics).into_iter().zip(values).filter(move |_| blocks > 0)
}

/// The metric for a frame's time on one GPU, in a process that uses several.
pub fn time() -> Metric {
    let group = Some(Group { title: TITLE.into(), layout: Layout::Columns, position: 0 });
    Metric { group, ..Metric::sum("gpu_time_ns", "on this GPU", Unit::Nanoseconds) }
}
