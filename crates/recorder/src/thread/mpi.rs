//! Records MPI calls as frames. Kokkos does not announce them, so they are not on the stack of open frames.

use super::tree::{Key, Kind};
use super::{OpenCall, Thread, context};
use crate::metrics;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::Stack;
use kokkoscope_common::{FrameType, Label};

impl Thread {
    /// Returns whether the call is timed. It is not timed inside another MPI call, or on a thread that does not
    /// use Kokkos, whose waiting delays nothing.
    pub fn begin_mpi(&mut self, name: &str, caller: usize, stack: &mut Stack<Self>) -> bool {
        if self.open_mpi.is_some() || !self.uses_kokkos() {
            return false;
        }
        let (parent, label) =
            (context(stack.open()), stack.intern(self, FrameType::Mpi, Label::new(name.as_bytes())));
        let node = self.find_node(Key { parent, label, kind: Kind::Mpi(caller) }, stack);
        self.open_mpi =
            Some(OpenCall::new(Kind::Mpi(caller), (node, parent), self.start_call(node, FrameType::Mpi)));
        true
    }

    pub fn end_mpi(&mut self, bytes: u64) {
        let Some(call) = self.open_mpi.take() else { return };
        let (now, is_detailed) = (ticks(), self.sampler.is_some());
        let end = if self.is_sample_due(now) { self.sample_work(call, now) } else { now };
        self.open_work -= 1;
        let node = self.end_call(call, end);
        if is_detailed {
            node.chosen_calls.get_or_insert_default().add(now, now.saturating_sub(call.start));
        }
        node.stats.add_bytes(bytes);
        metrics::measure_mpi(bytes, &mut node.metrics);
    }

    /// The name of the MPI call that is running.
    pub fn open_mpi(&mut self, stack: &Stack<Self>) -> Option<String> {
        self.open_mpi.map(|call| stack.labels.label(self.tree.node(call.node).key.label).name())
    }
}
