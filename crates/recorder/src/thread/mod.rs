//! Times one thread's frames and gaps into its call tree. This is the hot path.
//!
//! A begin or an end first tries `fast_path`, which only confirms that the program repeats itself. If that
//! declines, the event takes the general path in `follower`, which finds its rows through `lookup` and times
//! them through `timing`. Neither path may allocate, lock, format or call the system for an ordinary event.
//! Such work is done once for each row, or at the random times of `sampling`.
//!
//! Only a profile file holds gaps, histories, stacks and samples. A run that writes none is not *detailed*, and
//! skips them. *Work* means a kernel, copy, fence or MPI call: any frame but a region.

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

use crate::gpu::HostTrace;
use crate::metrics;
use crate::row::ROOT;
use crate::sampler::ThreadSampler;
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
    /// Whether the thread's GPU work is being timed. This changes under the same lock as a window's counts are
    /// taken, so the two agree.
    pub is_in_window: bool,
    /// The trace exists while device timing records a detailed run.
    pub trace: Option<Box<HostTrace>>,
    /// Only a detailed run has an unwinder and a sampler.
    unwinder: Option<Unwinder>,
    sampler: Option<Box<ThreadSampler>>,
    /// The time of the next sample. Without a sampler it is `u64::MAX`, and so never comes.
    next_sample: u64,
    /// The value of `open_work` during a gap: 0, or `u32::MAX` if gaps are not kept. One comparison then
    /// answers both questions.
    work_in_gap: u32,
    started_kokkos: bool,
    first_seen: u64,
    /// Whether elapsed time stands in for the thread's calls, since it has no events. The first edge of a
    /// window decides this, because all windows must count alike.
    is_counted_by_time: Option<bool>,
    /// How many kernels, copies, fences and MPI calls are open. A gap runs while there are none.
    open_work: u32,
    open_mpi: Option<OpenCall>,
    /// `latest` is the node that was looked up last, and `guess` is the node that followed it the time before.
    latest: u32,
    guess: u32,
    labels_of_work: usize,
    open_kernels: u32,
    kernels_open_since: u64,
    kernel_ticks: u64,
}

/// A call of a node that has begun and not yet ended.
#[derive(Clone, Copy, Default)]
pub struct OpenCall {
    start: u64,
    node: u32,
    /// The parent of what happens inside: the node itself, unless it is a fence or an MPI call.
    context: u32,
}

impl OpenCall {
    #[inline(always)]
    fn new(kind: Kind, (node, parent): (u32, u32), start: u64) -> Self {
        Self { start, node, context: if let Kind::Fence(_) | Kind::Mpi(_) = kind { parent } else { node } }
    }
}

/// The node that a new frame or allocation goes under.
#[inline(always)]
fn context(open: &[Frame<OpenCall>]) -> u32 {
    open.get(open.len().wrapping_sub(1)).map_or(ROOT, |frame| frame.note.context)
}

impl Thread {
    pub fn new(index: usize, start_ticks: u64, is_detailed: bool, started_kokkos: bool) -> Self {
        Self {
            index: index as u32,
            tree: Tree::new(is_detailed),
            gaps: Gaps::new(ROOT, start_ticks),
            is_in_window: false,
            trace: None,
            unwinder: is_detailed.then(Unwinder::default),
            sampler: is_detailed.then(|| Box::new(ThreadSampler::new(start_ticks, started_kokkos))),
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

    /// False for a thread that has only called MPI or CUDA.
    fn uses_kokkos(&self) -> bool {
        self.started_kokkos || self.latest != ROOT
    }

    /// Adds what the metrics find in an event to the open frame.
    #[inline(always)]
    pub fn measure(&mut self, event: &Event<'_>, stack: &Stack<Self>) {
        metrics::measure(event, &mut self.tree.node(context(stack.open())).metrics);
    }
}
