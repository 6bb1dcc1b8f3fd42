//! The call trees of both sides as one, for the differential flame graph.

use super::change::Change;
use super::slots::run_slots;
use super::totals::{ALL_KERNELS, WHOLE_RUN};
use super::verdict::Comparison;
use crate::analysis::Analysis;
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use serde_json::{Value, json};

struct FlameFrame<'c> {
    /// The first frame is the whole run.
    parent: Option<usize>,
    /// The frame's change is worked out as a row's is, so that the graph and the tables agree.
    own: Change,
    /// The frame's row in the tables, which holds the calls from all regions.
    row: Option<&'c Change>,
}

/// Returns text such as `1.00 s → 2.00 s (+100.0%)`.
fn in_words(change: &Change) -> String {
    let values = change.value_texts().join(" → ");
    if change.is_untimed.contains(&true) { values } else { format!("{values} ({})", change.percent_text()) }
}

/// Returns the time of each node, and then of the whole run. With a GPU, a region has the time of the work that
/// it launched.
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
    fn frames(&self, on_gpu: bool) -> Vec<FlameFrame<'_>> {
        let rows: HashMap<_, _> = self.rows.times().map(|it| ((it.kind, it.name.as_str()), it)).collect();
        let own = Change::named("total", if on_gpu { "all kernels and copies" } else { WHOLE_RUN });
        let mut frames = vec![FlameFrame {
            parent: None,
            own,
            row: self.total(if on_gpu { ALL_KERNELS } else { WHOLE_RUN }),
        }];
        let mut known = HashMap::<(usize, FrameType, &str), usize>::new();
        for (slot, run) in run_slots(&self.sides) {
            let (mut positions, times) = (Vec::<usize>::new(), times(run, on_gpu));
            let is_estimate = |node| run.profile.is_sampled() && run.tree.subtree(node).device_ns > 0;
            for (index, node) in run.nodes() {
                let parent = node.parent.map_or(0, |parent| positions[parent as usize]);
                let position = *known.entry((parent, node.kind, &node.name)).or_insert_with(|| {
                    let row = rows.get(&(node.kind.name(), node.name.as_str())).copied();
                    let own = Change::named(node.kind.name(), row.map_or(&node.name, |row| &row.short_name));
                    frames.push(FlameFrame { parent: Some(parent), own, row });
                    frames.len() - 1
                });
                positions.push(position);
                let (own, time) = (&mut frames[position].own, times[index as usize]);
                if time > 0.0 {
                    slot.add(own, time, 0.0);
                }
                own.is_estimate[slot.side] |= is_estimate(Some(index));
                own.is_untimed[slot.side] |= run.tree.is_untimed(index);
            }
            slot.add(&mut frames[0].own, times[positions.len()], 0.0);
            frames[0].own.is_estimate[slot.side] |= is_estimate(None);
        }
        frames
    }

    /// A frame whose figures are not those of its row says what they are of, and gives the row's too.
    fn frame_data(&self, FlameFrame { parent, own, row }: &FlameFrame<'_>, on_gpu: bool) -> Value {
        let (part, whole) = match on_gpu && own.kind == FrameType::Region.name() {
            true => (" in its kernels and copies", "The region on the host"),
            false => (" here", "Its row in the table"),
        };
        let facts = in_words(own);
        let of_row = row.filter(|_| parent.is_some()).map(in_words).filter(|it| *it != facts);
        let is_timed = !own.is_untimed.contains(&true);
        let change = if is_timed { own.percent_text() } else { "not timed".into() };
        let is_sure =
            !self.has_repeats() || own.percent().is_none() || row.is_some_and(|it| self.has_changed(it));
        json!({
            "parent": parent,
            "name": printable(&own.name),
            "times": own.values().map(Option::unwrap_or_default),
            "words": change + if of_row.is_some() { part } else { "" },
            "facts": [Some(facts), of_row.map(|it| format!("{whole}: {it}"))],
            "isSure": is_timed && is_sure,
        })
    }

    pub(super) fn flame(&self) -> Value {
        let on_gpu = self.is_on_gpu();
        let frames = Vec::from_iter(self.frames(on_gpu).iter().map(|it| self.frame_data(it, on_gpu)));
        json!({ "frames": frames, "onGpu": on_gpu, "knowsNoise": self.has_repeats() })
    }
}
