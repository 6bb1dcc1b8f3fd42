//! A profile without its tree: one row for each frame, wherever it was called from.

use crate::values::join::add;
use crate::{Join, Node, Spread, Stats, Tree};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;
use std::cmp::Reverse;

impl Tree<'_> {
    /// Returns the rows as nodes without a parent, the longest [`work`](Node::work) first. Time counts once
    /// where a frame is inside itself. For a frame under several paths, the spread over ranks is a pair of
    /// bounds. A region has the device time of all that it launched.
    pub fn rows(&self) -> Vec<Node> {
        self.rows_of_nodes().0
    }

    /// The rows, and for each node the position of its row.
    pub fn rows_of_nodes(&self) -> (Vec<Node>, Vec<usize>) {
        let (mut rows, mut row_of) = (Vec::<Node>::new(), vec![0; self.profile.nodes.len()]);
        let mut positions = HashMap::with_capacity(self.profile.nodes.len());
        // The rows along the current path, and by row how often it is on that path.
        let (mut path, mut times_open) = (Vec::new(), Vec::<u32>::new());
        for (index, depth) in self.walk() {
            for row in path.drain(depth..) {
                times_open[row] -= 1;
            }
            let node = self.node(index);
            let position = *positions.entry((node.kind, &node.name, node.variant())).or_insert_with(|| {
                rows.push(node.uncalled(None));
                times_open.push(0);
                rows.len() - 1
            });
            let (row, is_outermost) = (&mut rows[position], times_open[position] == 0);
            let host = Stats { total_ns: if is_outermost { node.host.total_ns } else { 0 }, ..node.host };
            row.absorb(node, &host, add_path);
            if is_outermost {
                Join::Calls.metrics(&self.profile.metrics, &mut row.metrics, &node.metrics);
            }
            if node.kind == FrameType::Region && is_outermost && self.subtree(Some(index)).device_ns > 0 {
                add(&mut row.device.get_or_insert_default().total_ns, self.subtree(Some(index)).device_ns);
            }
            row_of[index as usize] = position;
            times_open[position] += 1;
            path.push(position);
        }
        let mut rows: Vec<_> = rows.into_iter().enumerate().collect();
        rows.sort_by_cached_key(|(_, row)| Reverse(row.work_ns()));
        let mut new_position = vec![0; rows.len()];
        for (new, (old, _)) in rows.iter().enumerate() {
            new_position[*old] = new;
        }
        for position in &mut row_of {
            *position = new_position[*position];
        }
        (rows.into_iter().map(|(_, row)| row).collect(), row_of)
    }
}

/// Ranks' totals over several paths are not known, so the extremes add up to bounds on them.
fn add_path(sum: &mut Stats, path: &Stats) {
    if let Some(theirs) = path.ranks.filter(|_| path.total_ns > 0 || sum.ranks.is_none()) {
        sum.ranks = Some(sum.ranks.map_or(theirs, |ours| Spread {
            present: ours.present.max(theirs.present),
            min_ns: ours.min_ns.saturating_add(theirs.min_ns) * u64::from(ours.present == theirs.present),
            max_ns: ours.max_ns.saturating_add(theirs.max_ns),
            slowest: if theirs.max_ns > ours.max_ns { theirs.slowest } else { ours.slowest },
        }));
    }
    sum.add(path);
}
