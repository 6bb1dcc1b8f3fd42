//! The call trees of both sides as one, for the differential flame graph.

use super::change::Verdict;
use super::verdict::Comparison;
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

impl Comparison<'_> {
    pub(super) fn flame(&self) -> Value {
        let runs = || (0..2).flat_map(|side| self.sides[side].runs.iter().map(move |run| (side, run)));
        let on_gpu = runs().all(|(_, run)| run.has_device_times());
        let rows: HashMap<_, _> = self.rows.times().map(|it| ((it.kind, it.name.as_str()), it)).collect();
        let whole = &self.rows.totals[0];
        let mut frames = vec![Frame {
            parent: None,
            name: whole.name.clone(),
            times: [0.0; 2],
            verdict: self.verdict_of(whole),
        }];
        let mut known = HashMap::<(usize, FrameType, &str), usize>::new();
        for (side, run) in runs() {
            let time = |node, host_ns| {
                run.mean(if on_gpu { run.tree.subtree(node).device_ns } else { host_ns })
                    / self.sides[side].runs.len() as f64
            };
            frames[0].times[side] += time(None, run.profile.wall.total_ns);
            let mut positions: Vec<usize> = Vec::new();
            for (index, node) in run.nodes() {
                let parent = node.parent.map_or(0, |parent| positions[parent as usize]);
                let position = *known.entry((parent, node.kind, &node.name)).or_insert_with(|| {
                    let row = rows.get(&(node.kind.name(), node.name.as_str()));
                    let name = printable(row.map_or(&node.name, |row| &row.short_name)).into_owned();
                    let verdict = row.and_then(|row| self.verdict_of(row));
                    frames.push(Frame { parent: Some(parent), name, times: [0.0; 2], verdict });
                    frames.len() - 1
                });
                frames[position].times[side] +=
                    if run.is_stacked(node) { time(Some(index), node.host.total_ns) } else { 0.0 };
                positions.push(position);
            }
        }
        json!({ "frames": frames, "onGpu": on_gpu, "knowsNoise": self.knows_noise() })
    }
}
