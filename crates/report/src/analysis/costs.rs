//! All that takes time, side by side: kernels, copies, fences, MPI calls and the gaps between them.

use crate::analysis::Analysis;
use crate::facts::gap_rows::GapRow;
use crate::units::{marked, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Gap, Stats};
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject<'a> {
    /// This holds a position in `Analysis::rows`.
    Row(usize),
    Gap(&'a Gap),
}

/// The calls and times of a row or gap, as sums over the ranks.
pub(crate) struct Cost<'a> {
    pub subject: Subject<'a>,
    pub calls: u64,
    pub host_ns: u64,
    pub device_ns: u64,
}

impl Cost<'_> {
    /// Returns the time on the device if there is any, and else that on the host.
    pub fn ns(&self) -> u64 {
        if self.device_ns > 0 { self.device_ns } else { self.host_ns }
    }
}

impl<'a> Analysis<'a> {
    /// Lists all costs, the longest first. What runs inside a kernel or copy counts for that kernel or copy.
    pub(crate) fn costs(&self) -> Vec<Cost<'a>> {
        let row = |at| Cost { subject: Subject::Row(at), calls: 0, host_ns: 0, device_ns: 0 };
        let mut costs: Vec<_> = (0..self.rows.len()).map(row).collect();
        for (index, node) in self.nodes() {
            if node.kind != FrameType::Region && !self.is_enclosed[index as usize] {
                let cost = &mut costs[self.row_of[index as usize]];
                cost.calls = cost.calls.saturating_add(node.calls());
                cost.host_ns = cost.host_ns.saturating_add(node.host.total_ns);
                cost.device_ns = cost.device_ns.saturating_add(self.tree.subtree(Some(index)).device_ns);
            }
        }
        let of_gap = |&GapRow { gap, host, .. }: &GapRow<'a>| Cost {
            subject: Subject::Gap(gap),
            calls: host.calls,
            host_ns: host.total_ns,
            device_ns: 0,
        };
        costs.extend(self.gaps().iter().map(of_gap));
        costs.retain(|cost| cost.calls > 0);
        costs.sort_by_cached_key(|cost| Reverse(cost.ns()));
        costs
    }

    pub(crate) fn subject_name(&self, subject: &Subject<'_>) -> String {
        match *subject {
            Subject::Row(at) => self.short_name(&self.rows[at]),
            Subject::Gap(gap) => self.gap_title(gap),
        }
    }

    /// Says where the subject is called, and for a gap or an MPI call what the time goes into.
    pub(crate) fn subject_note(&self, subject: &Subject<'_>) -> Option<String> {
        match *subject {
            Subject::Row(at) => {
                let parts =
                    Vec::from_iter(self.row_location(at).into_iter().chain(self.waiting_in_words(at)));
                (!parts.is_empty()).then(|| parts.join("; "))
            }
            Subject::Gap(gap) => self.gap_note(&self.row_of_gap(gap)),
        }
    }

    /// Returns the subject's kind, name and note.
    pub(crate) fn describe(&self, subject: &Subject<'_>) -> (&'static str, String, Option<String>) {
        let kind = if let Subject::Row(at) = *subject { self.rows[at].kind.name() } else { "gap" };
        (kind, self.subject_name(subject), self.subject_note(subject))
    }

    /// Whether the time of the subject's work comes from sampled GPU timing.
    pub(crate) fn is_estimate(&self, subject: &Subject<'_>) -> bool {
        self.profile.is_sampled() && matches!(*subject, Subject::Row(at) if self.rows[at].device.is_some())
    }

    /// Formats a time of the subject's work, and marks it if it is an estimate.
    pub(crate) fn work_time(&self, subject: &Subject<'_>, ns: f64) -> String {
        marked(self.is_estimate(subject), time(ns))
    }

    /// Returns by how much the slowest rank's total exceeds the mean.
    pub(crate) fn excess_ns(&self, stats: &Stats) -> f64 {
        self.profile.spread(stats).max_ns as f64 - self.mean(stats.total_ns)
    }

    /// Returns text such as `3.00 s on rank 1, mean 2.00 s`.
    pub(crate) fn spread_in_words(&self, subject: &Subject<'_>, stats: &Stats) -> String {
        let spread = self.profile.spread(stats);
        let [most, mean] =
            [spread.max_ns as f64, self.mean(stats.total_ns)].map(|ns| self.work_time(subject, ns));
        format!("{most} on rank {}, mean {mean}", spread.slowest)
    }
}
