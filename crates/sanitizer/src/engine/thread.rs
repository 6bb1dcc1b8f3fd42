//! What the sanitizer knows of one thread, which is the host or, during a launch, the device.

use super::running_launch::RunningLaunch;
use crate::call_site::CallSite;
use crate::events::{Access, Index, KernelName, Kind, Launch};
use crate::happens_before::sampling::Coverage;
use crate::shadow::block::Block;
use crate::shadow::links::Links;
use crate::shadow::origin::OriginId;
use crate::shadow::pages;
use crate::shadow::state::{
    NOT_FOR_DEVICE, NOT_FOR_HOST, SHARED, STACK, TRAPS_READ, TRAPS_WRITE, VIEW, VIEW_OR_SCRATCH,
};
use kokkoscope_common::Label;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

const DEEPEST_REGIONS: usize = 32;
const CACHED_INSTRUCTIONS: usize = 128;

/// A read of uninitialized bytes, whose check is deferred: it is harmless if the next accesses only store the value.
#[derive(Clone)]
pub(crate) struct UninitializedRead {
    pub block: Arc<Block>,
    pub bytes: Range<usize>,
    pub instruction: usize,
    pub site: Arc<CallSite>,
    pub accesses_since: u32,
}

/// The bits of a byte's state that make a read or a write of this thread trap.
#[derive(Clone, Copy)]
pub struct Traps {
    pub read: u8,
    pub write: u8,
    /// Whether an access to memory without a shadow traps too.
    pub unknown: bool,
}

impl Traps {
    pub const OF_HOST: Self =
        Self { read: NOT_FOR_HOST | TRAPS_READ, write: NOT_FOR_HOST | TRAPS_WRITE, unknown: false };
}

/// What an instruction needs to write a view without the lock. An entry is valid until the engine's next event.
pub(crate) struct Cached {
    pub instruction: usize,
    pub generation: u64,
    pub site: Option<Arc<CallSite>>,
    pub writes: Option<(Arc<Block>, Arc<Links>, OriginId)>,
}

#[derive(Default)]
pub struct Thread {
    /// The large fields are boxed, since a static program has little room for a library's thread-local variables.
    pub(crate) launch: Option<Box<Launch>>,
    pub(crate) running: Option<Box<RunningLaunch>>,
    /// The engine has new findings, which the runtime must print once the thread is outside the hot path.
    pub has_updates: bool,
    pub(crate) kernel: Option<Arc<KernelName>>,
    /// The launch of the thread's latest kernel. A thread that has launched none is taken for a worker of a host
    /// backend.
    pub(crate) launch_site: Option<Arc<CallSite>>,
    pub(crate) resizes: u32,
    regions: Vec<Box<[u8]>>,
    regions_left_out: usize,
    /// The out-of-bounds indices whose elements are not used yet, each with the number of accesses since.
    pub(crate) indices: VecDeque<(Index, u32)>,
    pub(crate) reads: VecDeque<UninitializedRead>,
    /// The latest access, if it is a store that follows one of the `reads`.
    pub(crate) store: Option<Access>,
    /// The latest copy between mirrors: its bytes, its clock ticks, and whether the target had those values already.
    pub(crate) last_copy: Option<(usize, u64, bool)>,
    /// The latest allocations of the running kernel, such as the arrays of a reduction.
    pub(crate) kernel_heap: [Range<usize>; 2],
    cache: Vec<Option<Cached>>,
}

impl Thread {
    #[inline]
    pub fn traps(&self) -> Traps {
        let [read, write] = match self.running.as_deref().map(|it| (it.coverage, it.watches_variables())) {
            None => [0, 0],
            Some((Coverage::Nothing, _)) => [SHARED; 2],
            Some((Coverage::Edge | Coverage::Written, _)) => [SHARED, VIEW],
            Some((Coverage::Everything, false)) => [VIEW_OR_SCRATCH; 2],
            Some((Coverage::Everything, true)) => [VIEW_OR_SCRATCH | STACK; 2],
        };
        let unknown = self.launch.is_some() || !self.indices.is_empty();
        Traps { read: read | self.faults(Kind::Read), write: write | self.faults(Kind::Write), unknown }
    }

    /// Returns the states that matter to the rules on memory. The other states trap only in order to be recorded.
    #[inline(always)]
    pub(crate) fn faults(&self, kind: Kind) -> u8 {
        let side = self.forbidden() | if self.has_deferred_checks() { VIEW_OR_SCRATCH } else { 0 };
        side | if kind.is_write() { TRAPS_WRITE } else { TRAPS_READ }
    }

    pub(crate) fn own_stack(&self) -> Range<usize> {
        self.launch.as_ref().map_or(0..0, |launch| launch.stack.clone())
    }

    /// Returns the part of the stack whose accesses never trap.
    #[inline]
    pub fn unwatched_stack(&self) -> Range<usize> {
        if self.running.as_ref().is_some_and(|it| it.watches_variables()) { 0..0 } else { self.own_stack() }
    }

    pub fn is_device(&self) -> bool {
        self.launch.is_some()
    }

    /// Whether the byte is on a stack of the running kernel.
    #[inline]
    pub(crate) fn is_on_stack(&self, address: usize) -> bool {
        self.own_stack().contains(&address) || pages::is_stack(address)
    }

    /// Whether the running kernel has just allocated this byte.
    #[inline]
    pub(crate) fn has_allocated(&self, address: usize) -> bool {
        self.kernel_heap.iter().any(|bytes| bytes.contains(&address))
    }

    /// Returns the bit of the memory that belongs to the other side.
    #[inline(always)]
    pub(crate) fn forbidden(&self) -> u8 {
        if self.launch.is_some() { NOT_FOR_DEVICE } else { NOT_FOR_HOST }
    }

    /// Whether a check depends on the thread's next accesses.
    #[inline(always)]
    pub(crate) fn has_deferred_checks(&self) -> bool {
        !self.indices.is_empty() || !self.reads.is_empty()
    }

    pub fn push_region(&mut self, label: &[u8]) {
        if self.regions.len() < DEEPEST_REGIONS {
            self.regions.push(label.into());
        } else {
            self.regions_left_out += 1;
        }
        self.forget_sites();
    }

    pub fn pop_region(&mut self) {
        match self.regions_left_out.checked_sub(1) {
            Some(fewer) => self.regions_left_out = fewer,
            None => _ = self.regions.pop(),
        }
        self.forget_sites();
    }

    pub fn set_resizing(&mut self, is_under_way: bool) {
        self.resizes = self.resizes.saturating_add_signed(if is_under_way { 1 } else { -1 });
    }

    pub(crate) fn region(&self) -> Option<String> {
        let names = Vec::from_iter(self.regions.iter().map(|label| Label::new(label).name()));
        (!names.is_empty()).then(|| names.join("/"))
    }

    #[inline]
    pub(crate) fn cached(&self, instruction: usize, generation: u64) -> Option<&Cached> {
        let cached = self.cache.get(slot(instruction))?.as_ref()?;
        (cached.instruction == instruction && cached.generation == generation).then_some(cached)
    }

    pub(crate) fn cache(&mut self, instruction: usize, generation: u64) -> &mut Cached {
        self.cache.resize_with(CACHED_INSTRUCTIONS, || None);
        let slot = &mut self.cache[slot(instruction)];
        slot.take_if(|it| it.instruction != instruction || it.generation != generation);
        slot.get_or_insert(Cached { instruction, generation, site: None, writes: None })
    }

    /// Empties the cache, whose call sites name the old region, and whose entries keep freed blocks alive.
    pub(crate) fn forget_sites(&mut self) {
        self.cache.clear();
    }
}

#[inline]
fn slot(instruction: usize) -> usize {
    instruction.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - CACHED_INSTRUCTIONS.ilog2())
}
