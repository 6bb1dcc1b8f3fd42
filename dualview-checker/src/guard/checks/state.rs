//! What the guard keeps for the process and for a thread. Each view has the rest in its shadow.

use super::host_blocks::HostBlocks;
use crate::guard::cuda::Probe;
use crate::guard::memory::Rights;
use crate::guard::shadow::{Shadow, StepBudget, Writes};
use crate::rules::KernelKind;
use crate::tracker::{Id, LocationId, Scope, ViewId};
use hashbrown::{HashMap, HashSet};
use kokkoscope_callsite::Stack;
use std::ops::Range;

#[derive(Default)]
pub struct Guard {
    pub(super) shadows: Shadows,
    pub(super) host_blocks: HostBlocks,
    pub(super) writes: Writes,
    /// Each event starts a new epoch.
    pub(super) epoch: u64,
    /// The scope of the thread that sent the latest event. The threads that run its kernel send none.
    pub(super) scope: Scope,
    /// The kind of the running kernel. Outside kernels, the code is the application's.
    pub(super) kernel_kind: KernelKind,
    /// The thread that launched the running kernel, and its stack then, which the stacks of worker threads lack.
    pub(super) launcher: usize,
    pub(super) launch_stack: Option<Stack>,
    /// A worker thread has faulted, so the stack of each launch is worth its cost.
    pub(super) has_workers: bool,
    /// Where the running deep copy was called, if one of its ends is watched.
    pub(super) open_copy: Option<LocationId>,
    /// The locations of this epoch's faults, by instruction and stack pointer, which spares unwinding again.
    pub(super) fault_locations: HashMap<[usize; 2], LocationId>,
    /// The views that have had a fault since the last sampled kernel.
    pub(super) faulted: HashSet<ViewId>,
    /// The views that may change without a fault.
    pub(super) may_change_silently: HashSet<ViewId>,
    pub(super) step_budget: StepBudget,
    /// The pins for an instruction that is being single-stepped.
    pub(super) step_pins: Vec<Pin>,
    /// The pins of each open MPI request, by its handle.
    pub(super) request_pins: HashMap<u32, Vec<Pin>>,
    /// The pins on the view that Kokkos is initializing.
    pub(super) initialization_pins: Vec<Pin>,
    pub(super) on_gpu: OnGpu,
}

/// The shadows of the watched views, by the view's id.
#[derive(Default)]
pub struct Shadows(Vec<Option<Box<Shadow>>>);

impl Shadows {
    pub fn get(&self, id: ViewId) -> Option<&Shadow> {
        self.0.get(id as usize)?.as_deref()
    }

    pub fn get_mut(&mut self, id: ViewId) -> Option<&mut Shadow> {
        self.0.get_mut(id as usize)?.as_deref_mut()
    }

    pub fn insert(&mut self, id: ViewId, shadow: Shadow) {
        self.0.resize_with(self.0.len().max(id as usize + 1), || None);
        self.0[id as usize] = Some(Box::new(shadow));
    }

    pub fn remove(&mut self, id: ViewId) -> Option<Box<Shadow>> {
        self.0.get_mut(id as usize)?.take()
    }
}

/// A pin keeps page groups unprotected for a deep copy, an intercepted call or a single step.
pub struct Pin {
    /// The start and the generation of the host block.
    pub(super) block: usize,
    pub(super) generation: u64,
    pub(super) groups: Range<usize>,
    pub(super) rights: Rights,
}

/// What the guard keeps of a thread's latest deep copy.
#[derive(Default)]
pub struct GuardedCopy {
    pub(super) pins: Vec<Pin>,
    /// Where the copy was called, or `None` if neither end is watched.
    pub(super) location: Option<LocationId>,
    /// A kernel does the work, perhaps with strides, and its faults are judged.
    pub(super) is_left_to_faults: bool,
    pub(super) is_sync: bool,
    /// The destination's digest, where the two sides cannot be compared.
    pub(super) digest_before: Option<u64>,
    pub(super) was_redundant: bool,
}

/// The views whose device side is on a CUDA GPU, and what is known of its kernels.
#[derive(Default)]
pub struct OnGpu {
    pub views: HashSet<ViewId>,
    /// The views that were used since the last kernel.
    pub used: HashSet<ViewId>,
    /// The views whose device side has stale words.
    pub stale: HashSet<ViewId>,
    /// How often the stale words have changed.
    pub stale_changes: u64,
    /// The kernels, by the id of their label.
    pub kernels: HashMap<Id, GpuKernel>,
    pub probe: Probe,
    /// The view that Kokkos is initializing.
    pub initializing: Option<ViewId>,
}

#[derive(Default)]
pub struct GpuKernel {
    /// How many launches were watched since [`OnGpu::stale_changes`] reached this `stale_changes`.
    pub watched_launches: u32,
    pub stale_changes: u64,
    /// The views that the kernel was seen to write, each with its row and the location of that launch.
    pub writes: HashMap<ViewId, (Id, LocationId)>,
}
