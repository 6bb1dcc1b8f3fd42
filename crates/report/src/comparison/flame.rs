//! The call trees of both sides as one, for the differential flame graph.

use super::change::Verdict;
use super::totals::{ALL_KERNELS, WHOLE_RUN};
use super::verdict::Comparison;
use crate::Analysis;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
struct Frame {
    /// The first frame is the whole run.
    parent: Option<usize>,
    name: String,
    /// The mean of each side.
    times: [f64; 2],
    /// Of its row, which holds its calls from all regions.
    verdict: Option<Verdict>,
}

/// By node, and then for the whole run. With a GPU a region has the time of the work that it launched.
fn times(run: &Analysis<'_>, on_gpu: bool) -> Vec<f64> {
    let nodes = &run.profile.nodes;
    if !on_gpu {
        let of_nodes = nodes.iter().map(|node| if run.is_stacked(node) { node.host.total_ns } else { 0 });
        return of_nodes.chain([run.profile.wall.total_ns]).map(|ns| run.mean(ns)).collect();
    }
    let mut times = vec![0.0; nodes.len() + 1];
    for (index, node) in nodes.iter().enumerate().rev() {
        let is_work = node.kind.is_kernel() || node.kind == FrameType::Copy;
        times[index] += node.device.map_or(0.0, |device| run.mean(device.total_ns));
        if is_work && !node.is_untimed() && run.tree.subtree(Some(index as u32)).device_ns == 0 {
            times[index] = run.mean(node.host.total_ns);
        }
        times[node.parent.map_or(nodes.len(), |parent| parent as usize)] += times[index];
    }
    times
}

impl Comparison<'_> {
    pub(super) fn flame(&self) -> Value {
        let runs = || (0..2).flat_map(|side| self.sides[side].runs().map(move |run| (side, run)));
        let on_gpu = runs().any(|(_, run)| run.has_device_times());
        let rows: HashMap<_, _> = self.rows.times().map(|it| ((it.kind, it.name.as_str()), it)).collect();
        let whole = self.total(if on_gpu { ALL_KERNELS } else { WHOLE_RUN });
        let name = if on_gpu { "all kernels and copies" } else { WHOLE_RUN }.into();
        let verdict = whole.and_then(|row| self.verdict_of(row));
        let mut frames = vec![Frame { parent: None, name, times: [0.0; 2], verdict }];
        let mut known = HashMap::<(usize, FrameType, &str), usize>::new();
        for (side, run) in runs() {
            let mut positions: Vec<usize> = Vec::new();
            for node in &run.profile.nodes {
                let parent = node.parent.map_or(0, |parent| positions[parent as usize]);
                positions.push(*known.entry((parent, node.kind, &node.name)).or_insert_with(|| {
                    let row = rows.get(&(node.kind.name(), node.name.as_str()));
                    let name = printable(row.map_or(&node.name, |row| &row.short_name)).into_owned();
                    let verdict = row.and_then(|row| self.verdict_of(row));
                    frames.push(Frame { parent: Some(parent), name, times: [0.0; 2], verdict });
                    frames.len() - 1
                }));
            }
            for (position, time) in positions.into_iter().chain([0]).zip(times(run, on_gpu)) {
                frames[position].times[side] += time / self.sides[side].turns.len() as f64;
            }
        }
        json!({ "frames": frames, "onGpu": on_gpu, "knowsNoise": self.knows_noise() })
    }
}
