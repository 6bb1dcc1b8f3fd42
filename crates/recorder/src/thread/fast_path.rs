//! The begins and ends that go as they did last time, and so need no search, new row, slice, sample or call stack.
//!
//! Each function here checks all that it needs before it changes anything. If it declines, the event takes the
//! general path, which leaves the guesses for next time. A run that uses a GPU never comes here.

use super::gaps::Edge;
use super::tree::Kind;
use super::{OpenCall, Thread, context};
use kokkoscope_common::frames::{Frame, LabelId, Stack, UnmeasuredLabel};
use kokkoscope_common::{DeviceId, FrameType};

impl Thread {
    #[inline(always)]
    pub(super) fn begin_as_guessed(
        &mut self,
        (frame_type, label, device): (FrameType, UnmeasuredLabel<'_>, DeviceId),
        now: u64,
        stack: &Stack<Self>,
    ) -> Option<(LabelId, OpenCall)> {
        let (index, parent) = (self.guess, context(stack.open()));
        let node = self.tree.nodes.get(index as usize)?;
        let (kind, has_kind) = if frame_type == FrameType::Fence {
            let reason = device.sync_reason();
            (Kind::Fence(reason), matches!(node.key.kind, Kind::Fence(it) if it == reason))
        } else {
            (Kind::Frame(frame_type), matches!(node.key.kind, Kind::Frame(it) if it == frame_type))
        };
        if !has_kind || node.key.parent != parent || self.is_sample_due(now) || !node.text.is(label) {
            return None;
        }
        if self.is_in_gap() && !self.gaps.end_as_guessed(node.gaps[0], now) {
            return None;
        }
        let label = node.key.label;
        (self.latest, self.guess) = (index, node.successor);
        self.count_begin(frame_type, index, now);
        Some((label, OpenCall::new(kind, (index, parent), now)))
    }

    #[inline(always)]
    pub(super) fn end_as_guessed(&mut self, kind: FrameType, frame: &Frame<OpenCall>, now: u64) -> bool {
        let (OpenCall { start, node: index, .. }, ends_gap) =
            (frame.note, kind == FrameType::Region && self.is_in_gap());
        if self.is_sample_due(now) {
            return false;
        }
        let Some(node) = self.tree.nodes.get_mut(index as usize) else { return false };
        if node.stats.needs_new_slice(now) || ends_gap && !self.gaps.end_as_guessed(node.gaps[1], now) {
            return false;
        }
        node.stats.add_to_slice(now, now.saturating_sub(start));
        self.gaps.start(Edge::end(index), now);
        self.count_end(kind, now);
        true
    }
}
