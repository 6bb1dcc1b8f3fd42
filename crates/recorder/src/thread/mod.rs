//! Times one thread's frames into its call tree.

mod allocations;
mod fast_path;
mod follower;
pub mod gaps;
mod gpu;
mod lookup;
mod mpi;
mod sampling;
pub mod snapshot;
mod timing;
pub mod tree;

use crate::gpu::Trail;
use crate::metrics;
use crate::row::ROOT;
use crate::sampler::Sampler;
use gaps::Gaps;
use kokkoscope_callsite::Unwinder;
use kokkoscope_common::Event;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{Frame, Stack};
use tree::{Kind, Tree};

pub struct Thread {
    pub index: u32,
    tree: Tree,
    gaps: Gaps,
    /// Whether its GPU work is being timed. That changes together with the counts of a window.
    pub is_in_window: bool,
    /// Only while the GPU's idle time is being explained.
    pub trail: Option<Box<Trail>>,
    /// Only if there will be a file to put the stacks in.
    unwinder: Option<Unwinder>,
    /// Also only for that file. Without a sampler, the time of the next sample never comes.
    sampler: Option<Box<Sampler>>,
    next_sample: u64,
    /// The value of `open_work` during a gap. Gaps, too, are only for that file, so without one it is never reached.
    work_in_gap: u32,
    started_kokkos: bool,
    first_seen: u64,
    /// Decided at the first edge of a window, since all windows must count alike.
    is_counted_by_time: Option<bool>,
    /// Kernels, copies, fences and MPI calls. A gap runs while there are none.
    open_work: u32,
    open_mpi: Option<Timed>,
    /// The node that was looked up last, and its successor.
    latest: u32,
    guess: u32,
    labels_of_work: usize,
    open_kernels: u32,
    kernels_open_since: u64,
    kernel_ticks: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Timed {
    start: u64,
    node: u32,
    /// The parent of what happens inside: the node itself, unless it is a fence or an MPI call.
    context: u32,
}

impl Timed {
    #[inline(always)]
    fn new(kind: Kind, (node, parent): (u32, u32), start: u64) -> Self {
        Self { start, node, context: if let Kind::Fence(_) | Kind::Mpi(_) = kind { parent } else { node } }
    }
}

#[inline(always)]
fn context(open: &[Frame<Timed>]) -> u32 {
    open.get(open.len().wrapping_sub(1)).map_or(ROOT, |frame| frame.note.context)
}

impl Thread {
    pub fn new(index: usize, start_ticks: u64, is_detailed: bool, started_kokkos: bool) -> Self {
        Self {
            index: index as u32,
            tree: Tree::new(is_detailed),
            gaps: Gaps::new(ROOT, start_ticks),
            is_in_window: false,
            trail: None,
            unwinder: is_detailed.then(Unwinder::default),
            sampler: is_detailed.then(|| Box::new(Sampler::new(start_ticks, started_kokkos))),
            next_sample: if is_detailed { 0 } else { u64::MAX },
            work_in_gap: if is_detailed { 0 } else { u32::MAX },
            started_kokkos,
            first_seen: ticks(),
            is_counted_by_time: None,
            open_work: 0,
            open_mpi: None,
            latest: ROOT,
            guess: ROOT,
            labels_of_work: 0,
            open_kernels: 0,
            kernels_open_since: 0,
            kernel_ticks: 0,
        }
    }

    fn uses_kokkos(&self) -> bool {
        self.started_kokkos || self.latest != ROOT
    }

    /// Adds what the metrics find in an event to the open frame.
    #[inline(always)]
    pub fn measure(&mut self, event: &Event<'_>, stack: &Stack<Self>) {
        metrics::measure(event, &mut self.tree.node(context(stack.open())).metrics);
    }
}
