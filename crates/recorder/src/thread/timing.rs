//! Starts and ends the clocks of frames and gaps. A gap reads no clock itself: it shares the readings of the
//! two frames around it.

use super::gaps::Edge;
use super::tree::Node;
use super::{OpenCall, Thread};
use crate::gpu::{HostState, Interval};
use crate::row::Row;
use kokkoscope_common::FrameType;
use kokkoscope_common::clock::ticks;

impl Thread {
    /// Whether a gap is being timed.
    #[inline(always)]
    pub(super) fn is_in_gap(&self) -> bool {
        self.open_work == self.work_in_gap
    }

    /// Ends the gap before a node, and returns the time at which the node starts.
    #[inline(always)]
    pub(super) fn start_call(&mut self, node: u32, kind: FrameType) -> u64 {
        let gap = self.is_in_gap().then(|| self.gap_before(Edge::start(node), true));
        // The clock is read last, so that our own work is outside the frame.
        let mut now = ticks();
        if let Some(gap) = gap {
            if self.is_sample_due(now) {
                now = self.sample_gap(gap, now);
            }
            self.end_gap(gap, now);
        }
        self.count_begin(kind, node, now);
        now
    }

    #[inline(always)]
    pub(super) fn count_begin(&mut self, kind: FrameType, node: u32, now: u64) {
        if kind == FrameType::Region {
            self.gaps.start(Edge::start(node), now);
            return;
        }
        self.open_work += 1;
        if kind.is_kernel() {
            if self.open_kernels == 0 {
                self.kernels_open_since = now;
            }
            self.open_kernels += 1;
        }
    }

    #[inline(always)]
    pub(super) fn count_end(&mut self, kind: FrameType, now: u64) {
        self.open_work -= u32::from(kind != FrameType::Region);
        if kind.is_kernel() {
            self.open_kernels -= 1;
            if self.open_kernels == 0 {
                self.kernel_ticks += now.saturating_sub(self.kernels_open_since);
            }
        }
    }

    #[inline(always)]
    pub(super) fn end_gap(&mut self, row: u32, now: u64) {
        self.gaps.end(row, now);
        if let Some(trace) = &mut self.trace {
            trace.add(Interval { end: now, row: Row::Gap(row), host_state: HostState::HostCode });
        }
    }

    /// Adds a call that ends now to its node, and starts the gap after it.
    #[inline(always)]
    pub(super) fn end_call(&mut self, call: OpenCall, now: u64) -> &mut Node {
        if let Some(trace) = &mut self.trace
            && self.open_work == 0
            && let Some(host_state) = self.tree.node(call.node).host_state()
        {
            trace.add(Interval { end: now, row: Row::Frame(call.node), host_state });
        }
        self.gaps.start(Edge::end(call.node), now);
        self.tree.add_call(call.node, call.start, now)
    }
}
