//! Builds a profile from the rows of the stack's top-down tree, as its text and its JSON have them.

use super::Imported;
use crate::facts::names::short_name_alone;
use kokkoscope_common::{FrameType, Label};
use kokkoscope_profile::formats::ReadError;
use kokkoscope_profile::formats::file::{MAX_TREE_DEPTH, recover_copy_labels};
use kokkoscope_profile::formats::sheet::Line;
use kokkoscope_profile::{NodeIndex, POOLS, Profile, Source, Transfer, TreeBuilder};

/// A row's imbalance gets a note only if the row takes this percentage of the run.
const LEAST_SHARE: f64 = 1.0;

pub struct Row {
    pub kind: FrameType,
    pub name: String,
    pub calls: u64,
    /// The mean over the ranks.
    pub seconds: f64,
    pub percent: f64,
    pub imbalance: f64,
}

#[derive(Default)]
pub struct StackTree {
    tree: TreeBuilder,
    depths: Vec<u32>,
    /// The row at which the mean rank waits longest.
    most_uneven: Option<Row>,
    /// Our own stack says how many ranks it has merged, and sums their calls.
    pub ranks: u64,
}

pub fn space_named(title: &str) -> &str {
    POOLS.iter().find(|pool| pool.title == title).map_or(title, |pool| pool.main_space)
}

/// Reads the spaces of a copy from its name, `"TO"="FROM" (TO->FROM)`.
fn transfer(name: &str) -> Option<Box<Transfer>> {
    let (to, from) = name.strip_suffix(')')?.rsplit_once(" (")?.1.split_once("->")?;
    Some(Box::new(Transfer {
        to: space_named(to).into(),
        from: space_named(from).into(),
        ..Transfer::default()
    }))
}

impl StackTree {
    pub fn add(&mut self, parent: Option<NodeIndex>, mut row: Row) -> Result<NodeIndex, ReadError> {
        let depth = parent.map_or(0, |parent| self.depths[parent as usize]) + 1;
        if depth > MAX_TREE_DEPTH {
            return Err(format!("is nested too deeply: the limit is {MAX_TREE_DEPTH} frames"));
        }
        row.name = Label::new(row.name.as_bytes()).name();
        let calls = row.calls.div_ceil(self.ranks.max(1));
        let mut node = Line::new(row.kind, row.name.clone(), calls, row.seconds).into_node();
        node.transfer = transfer(&node.name).filter(|_| row.kind == FrameType::Copy);
        recover_copy_labels(&mut node);
        let index = self.tree.add(parent, &node);
        if index as usize == self.depths.len() {
            self.depths.push(depth);
        }
        let excess = |row: &Row| row.seconds * row.imbalance;
        if row.percent >= LEAST_SHARE && excess(&row) > self.most_uneven.as_ref().map_or(0.0, excess) {
            self.most_uneven = Some(row);
        }
        Ok(index)
    }

    pub fn finish(self, source: Source, run_seconds: f64) -> Imported {
        let mut profile = Profile { nodes: self.tree.finish().0, ..Profile::imported(source, run_seconds) };
        profile.kernel_ns = kokkoscope_profile::HostTime::of(&profile).kernels as u64;
        let note = self.most_uneven.map(|Row { kind, name, imbalance, .. }| {
            let name = short_name_alone(kind, &name);
            format!("Times are means over the ranks. In `{name}` the slowest takes {imbalance}% longer than the mean.")
        });
        Imported { profile, line: None, notes: note.into_iter().collect() }
    }
}
