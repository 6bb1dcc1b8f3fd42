//! A profile without its tree: one row for each frame, wherever it was called from.

use crate::{MetricValues, Stats, Tree};
use hashbrown::HashMap;
use kokkoscope_common::{FrameType, SyncReason};
use std::cmp::Reverse;

#[derive(Clone, Debug, PartialEq)]
pub struct Row<'a> {
    pub kind: FrameType,
    pub name: &'a str,
    pub reason: Option<SyncReason>,
    /// Time counts once where a frame is inside itself. For a frame under several paths, the
    /// spread over ranks is a pair of bounds.
    pub host: Stats,
    pub device: Option<Stats>,
    /// Of copies.
    pub bytes: u64,
    pub metrics: MetricValues,
}

impl Row<'_> {
    /// What the work took: a kernel's or copy's time on the device if known, or else on the host.
    pub fn work(&self) -> Stats {
        self.device.filter(|_| self.kind != FrameType::Region).unwrap_or(self.host)
    }

    pub fn work_ns(&self) -> u64 {
        self.work().total_ns
    }

    /// How often it ran. Work without a Kokkos label is counted by the device.
    pub fn calls(&self) -> u64 {
        self.device.filter(|_| self.kind == FrameType::Device).unwrap_or(self.host).calls
    }
}

impl<'a> Tree<'a> {
    /// The rows, the longest [`work_ns`](Row::work_ns) first.
    pub fn rows(&self) -> Vec<Row<'a>> {
        let mut rows: Vec<Row<'a>> = Vec::new();
        let mut positions = HashMap::with_capacity(self.profile.nodes.len());
        // The rows along the current path, and by row how often it is on that path.
        let (mut path, mut times_open) = (Vec::new(), Vec::<u32>::new());
        for (index, depth) in self.walk() {
            path.drain(depth..).for_each(|row: usize| times_open[row] -= 1);
            let node = self.node(index);
            let (kind, name, reason) = (node.kind, node.name.as_str(), node.reason);
            let position = *positions.entry((kind, name, reason)).or_insert_with(|| {
                let (host, metrics) = Default::default();
                rows.push(Row { kind, name, reason, host, device: None, bytes: 0, metrics });
                times_open.push(0);
                rows.len() - 1
            });
            let row = &mut rows[position];
            let total_ns = if times_open[position] == 0 { node.host.total_ns } else { 0 };
            add_path(&mut row.host, &Stats { total_ns, ..node.host });
            if let Some(device) = &node.device {
                add_path(row.device.get_or_insert_default(), device);
            }
            row.bytes = row.bytes.saturating_add(node.transfer.as_ref().map_or(0, |transfer| transfer.bytes));
            for metric in self.profile.metrics.iter().filter(|_| times_open[position] == 0) {
                metric.add(&mut row.metrics, metric.of(&node.metrics), metric.over_calls);
            }
            times_open[position] += 1;
            path.push(position);
        }
        rows.sort_by_key(|row| Reverse(row.work_ns()));
        rows
    }
}

/// Ranks' totals over several paths are not known, so the extremes add up to bounds on them.
fn add_path(sum: &mut Stats, path: &Stats) {
    if let Some(theirs) = path.ranks.filter(|_| path.total_ns > 0 || sum.ranks.is_none()) {
        sum.ranks = Some(sum.ranks.map_or(theirs, |ours| crate::Spread {
            present: ours.present.max(theirs.present),
            min_ns: if ours.present == theirs.present {
                ours.min_ns.saturating_add(theirs.min_ns)
            } else {
                0
            },
            max_ns: ours.max_ns.saturating_add(theirs.max_ns),
            slowest: if theirs.max_ns > ours.max_ns { theirs.slowest } else { ours.slowest },
        }));
    }
    sum.add(path);
}
