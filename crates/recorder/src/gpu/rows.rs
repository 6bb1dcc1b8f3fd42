//! Device times, by the frame that launched the work.

use super::windows::Durations;
use crate::row::{MAX_ROWS, ROOT, ThreadNode};
use hashbrown::HashMap;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{OTHER_LABELS, fold_label};
use kokkoscope_common::runtime::table_limit;
use kokkoscope_common::{Label, LabelMap};
use kokkoscope_gpu::{Operation, OperationKind, Shape};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The frame that was open at a launch.
#[derive(Clone, Copy)]
pub struct Launch {
    pub thread_node: ThreadNode,
    pub ticks: u64,
    /// Whether the frame is a kernel or copy, and so the work is its own. Under a region, the work gets a row
    /// of its own.
    pub owns_work: bool,
    pub is_in_window: bool,
}

/// The key is the frame, and the name of the work unless that is the frame's own. Lengths are in nanoseconds.
pub type DeviceRows = HashMap<(ThreadNode, Option<Arc<str>>), DeviceRow>;

#[derive(Clone, Default)]
pub struct DeviceRow {
    pub durations: Durations,
    pub by_gpu: BTreeMap<u32, GpuShare>,
}

/// What one GPU was seen to do for a row.
#[derive(Clone, Copy, Default)]
pub struct GpuShare {
    pub ns: u64,
    /// The shape that has the majority of the kernels' time, if any has. Boyer and Moore's vote finds it, for
    /// which `lead_ns` is the counter.
    pub shape: Shape,
    lead_ns: u64,
    pub copy_ns: u64,
    pub copied_bytes: u64,
    pub pageable_bytes: u64,
}

impl GpuShare {
    fn add(&mut self, work: &Operation<Label<'_>>) {
        let ns = work.duration_ns();
        self.ns += ns;
        match work.kind {
            OperationKind::Kernel if work.shape == self.shape => self.lead_ns += ns,
            OperationKind::Kernel if ns < self.lead_ns => self.lead_ns -= ns,
            OperationKind::Kernel => (self.shape, self.lead_ns) = (work.shape, ns - self.lead_ns),
            OperationKind::Copy => {
                self.copy_ns += ns;
                self.copied_bytes = self.copied_bytes.saturating_add(work.bytes);
                self.pageable_bytes =
                    self.pageable_bytes.saturating_add(work.bytes * u64::from(work.is_pageable));
            }
            OperationKind::Fill => {}
        }
    }
}

/// The demangled names of work outside graphs, and of work inside them.
#[derive(Default)]
pub struct Names([LabelMap<Arc<str>>; 2]);

pub fn add(rows: &mut DeviceRows, names: &mut Names, launch: Option<Launch>, work: &Operation<Label<'_>>) {
    let is_unlabelled = work.in_graph || launch.is_none_or(|launch| !launch.owns_work);
    let names = &mut names.0[usize::from(work.in_graph)];
    let name = is_unlabelled.then(|| Arc::clone(names.get(work.name, |_| work.own_name().into())));
    let mut key = (launch.map_or(ThreadNode { thread: 0, node: ROOT }, |launch| launch.thread_node), name);
    if is_unlabelled && rows.len() >= table_limit(MAX_ROWS) && !rows.contains_key(&key) {
        fold_label();
        key.1 = Some(OTHER_LABELS.1.into());
    }
    let (at, count) = (launch.map_or_else(ticks, |launch| launch.ticks), rows.len());
    let row = rows.entry(key).or_default();
    row.durations.add(at, at, work.duration_ns(), count);
    row.by_gpu.entry(work.device).or_default().add(work);
}
