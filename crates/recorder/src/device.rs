//! Device times, by the frame that launched the work.

use crate::tally::Tally;
use crate::tree::{MAX_ROWS, Site};
use hashbrown::HashMap;
use kokkoscope_common::boundary::table_limit;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{OTHER_LABELS, fold_label};
use kokkoscope_common::{Label, LabelMap};
use kokkoscope_gpu::Operation;
use std::sync::Arc;

/// The frame that was open at a launch.
#[derive(Clone, Copy)]
pub struct Launch {
    pub site: Site,
    pub ticks: u64,
    /// A kernel or copy, whose work this is. Under a region, the work gets a row of its own.
    pub owns_work: bool,
}

/// The frame, and the name of the work unless it is the frame's own. Lengths are in nanoseconds.
pub type DeviceRows = HashMap<(Option<Site>, Option<Arc<str>>), Tally>;

#[derive(Default)]
pub struct DeviceTimes {
    pub rows: DeviceRows,
    /// Outside graphs, and inside.
    names: [LabelMap<Arc<str>>; 2],
}

impl DeviceTimes {
    pub fn add(&mut self, launch: Option<Launch>, operation: &Operation<Label<'_>>) {
        let is_unlabelled = operation.in_graph || launch.is_none_or(|launch| !launch.owns_work);
        let names = &mut self.names[usize::from(operation.in_graph)];
        let name =
            is_unlabelled.then(|| Arc::clone(names.get(operation.name, |_| operation.own_name().into())));
        let mut key = (launch.map(|launch| launch.site), name);
        if is_unlabelled && self.rows.len() >= table_limit(MAX_ROWS) && !self.rows.contains_key(&key) {
            fold_label();
            key.1 = Some(OTHER_LABELS.1.into());
        }
        let (at, rows) = (launch.map_or_else(ticks, |launch| launch.ticks), self.rows.len());
        self.rows.entry(key).or_default().add(at, at, operation.duration_ns(), rows);
    }
}
