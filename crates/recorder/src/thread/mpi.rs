//! Records MPI calls as frames. Kokkos does not announce them, so they are not on the stack of open frames.

use super::tree::{Key, Kind};
use super::{Thread, Timed, context};
use crate::metrics;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::Stack;
use kokkoscope_common::{FrameType, Label};

impl Thread {
    /// False inside another MPI call, and on a thread that does not use Kokkos, whose waiting delays nothing.
    pub fn begin_mpi(&mut self, name: &str, caller: usize, stack: &mut Stack<Self>) -> bool {
        if self.open_mpi.is_some() || !self.uses_kokkos() {
            return false;
        }
        let (parent, label) =
            (context(stack.open()), stack.intern(self, FrameType::Mpi, Label::new(name.as_bytes())));
        let node = self.node(Key { parent, label, kind: Kind::Mpi(caller) }, stack);
        self.open_mpi = Some(Timed::new(Kind::Mpi(caller), (node, parent), self.start(node, FrameType::Mpi)));
        true
    }

    pub fn end_mpi(&mut self, bytes: u64) {
        let Some(timed) = self.open_mpi.take() else { return };
        let (now, is_detailed) = (ticks(), self.sampler.is_some());
        let end = if self.is_sample_due(now) { self.sample_work(timed, now) } else { now };
        self.open_work -= 1;
        let node = self.end(timed, end);
        if is_detailed {
            node.chosen_calls.get_or_insert_default().add(now, now.saturating_sub(timed.start));
        }
        node.tally.add_bytes(bytes);
        metrics::measure_mpi(bytes, &mut node.metrics);
    }

    /// The name of the MPI call that is running.
    pub fn open_mpi(&mut self, stack: &Stack<Self>) -> Option<String> {
        self.open_mpi.map(|timed| stack.labels.label(self.tree.node(timed.node).key.label).name())
    }
}
