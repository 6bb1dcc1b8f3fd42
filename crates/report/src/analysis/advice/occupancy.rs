//! The rule `underfilled-gpu`: a costly kernel can use under `ENOUGH_PERCENT` of the GPU's threads.
//!
//! The rule needs device timing. At stake is the kernel's time, less what it would take if its speed rose with its
//! threads.

use super::item::{Advice, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::units::{count, counted, ratio, size};
use kokkoscope_profile::Node;

/// With this share of its threads in use, a GPU mostly has enough to hide their waiting.
const ENOUGH_PERCENT: f64 = 25.0;
const LEAST_SHARE: f64 = 0.05;
/// A shorter kernel takes about as long on any number of threads.
const LEAST_KERNEL_NS: f64 = 10e3;

/// Returns the highest value of a metric on any GPU.
fn figure(row: &Node, name: &str) -> f64 {
    row.metrics
        .iter()
        .filter(|(known, _)| known.starts_with(name))
        .map(|(_, &value)| value)
        .max()
        .unwrap_or(0) as f64
}

fn has_small_grid(row: &Node) -> bool {
    figure(row, "gpu_fill_percent") < figure(row, "gpu_occupancy_percent")
}

pub fn underfilled_gpu<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let (fill, ns) = (|row| figure(row, "gpu_fill_percent"), |row: &Node| analysis.mean(row.work_ns()));
    let each_ns = |row: &Node| ratio(row.work_ns() as f64, row.calls() as f64);
    let is_case = |&(_, row): &(usize, _)| {
        (1.0..ENOUGH_PERCENT).contains(&fill(row))
            && analysis.share(ns(row)) >= LEAST_SHARE
            && each_ns(row) >= LEAST_KERNEL_NS
    };
    let rows: Vec<_> = analysis.kernel_rows().filter(is_case).collect();
    let at_stake = |row| ns(row) * (1.0 - fill(row) / 100.0);
    let at_stake_ns =
        rows.iter().map(|&(_, row)| at_stake(row)).reduce(|a, b| a + b).filter(|&ns| analysis.matters(ns))?;
    let summary = format!(
        "{} can use under {ENOUGH_PERCENT}% of the GPU's threads.",
        counted(rows.len() as f64, "costly kernel")
    );
    let cases = largest(rows, |&(_, row)| at_stake(row));
    let lines = cases.iter().map(|&(at, row)| {
        let threads = counted(figure(row, "gpu_block_threads"), "thread");
        let why = match has_small_grid(row) {
            true => format!("only {} of {threads}", counted(figure(row, "gpu_grid_blocks"), "block")),
            false => {
                let (registers, shared) =
                    (count(figure(row, "gpu_registers")), size(figure(row, "gpu_shared_bytes")));
                format!("blocks of {threads} with {registers} registers each and {shared} shared")
            }
        };
        let each = analysis.device_time(each_ns(row));
        analysis.case(Subject::Row(at), format!("{each} a call, fills {}% with {why}", fill(row)))
    });
    let remedy = match has_small_grid(cases[0].1) {
        true => {
            "Give the kernel more threads: a larger problem for each GPU, or an inner loop in parallel with a TeamPolicy or MDRangePolicy."
        }
        false => {
            "Let more threads run at once: limit the registers with Kokkos::LaunchBounds or split the kernel, use less scratch memory, or choose larger teams."
        }
    };
    Some(analysis.advice(
        ("underfilled-gpu", "Kernels that cannot fill the GPU"),
        at_stake_ns,
        (summary, lines),
        remedy,
    ))
}
