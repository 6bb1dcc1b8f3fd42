//! Fences on a tool's behalf. Kokkos's own global fencing is turned off, because on host backends
//! it costs several times what the tool does and waits for nothing.

use crate::runtime::capture::is_being_captured;
use crate::{Backend, DeviceId, KernelId, Label, abi, lock, warnings};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

/// The top bits of an id carry these flags from a begin to its end.
pub(super) const TOOLS_OWN_FENCE: u64 = 1 << KernelId::BITS;
const FENCE_AT_END: u64 = TOOLS_OWN_FENCE << 1;
const COUNTED_HOST_KERNEL: u64 = TOOLS_OWN_FENCE << 2;

#[derive(Default)]
pub(super) struct Fencer {
    /// This is set by the first kernel of a backend that the tool wants fenced.
    in_use: AtomicBool,
    device: AtomicU32,
    /// The host kernels that are running, counted only while `in_use`. A fence inside one would wait for itself.
    host_kernels: AtomicUsize,
    runtimes: Mutex<Vec<Option<abi::ToolFence>>>,
}

impl Fencer {
    #[inline(always)]
    pub fn is_caused_by_a_tool(fence: Label<'_>) -> bool {
        fence.bytes().ends_with(b"Kokkos Profile Tool Fence")
            || fence.bytes().ends_with(b"Tool Requested Fence")
    }

    pub fn add_runtime(&self, fence: Option<abi::ToolFence>) {
        lock(&self.runtimes).push(fence);
    }

    pub fn forget_newest_runtime(&self) {
        lock(&self.runtimes).pop();
    }

    /// Returns the flags for [`after_kernel`](Self::after_kernel).
    #[inline(always)]
    pub fn before_kernel(&self, device: DeviceId, wanted: impl FnOnce(Backend) -> bool) -> u64 {
        let backend = device.backend();
        if !backend.is_asynchronous() {
            if !self.in_use.load(Relaxed) {
                return 0;
            }
            self.host_kernels.fetch_add(1, Relaxed);
            return COUNTED_HOST_KERNEL;
        }
        if !wanted(backend) {
            return 0;
        }
        self.in_use.store(true, Relaxed);
        self.device.store(device.0, Relaxed);
        if let Err(why) = self.fence() {
            warnings::count(why);
        }
        FENCE_AT_END
    }

    /// Returns the id without the flags.
    #[inline(always)]
    pub fn after_kernel(&self, id: u64) -> KernelId {
        if id & FENCE_AT_END != 0 {
            let _ = self.fence();
        } else if id & COUNTED_HOST_KERNEL != 0 {
            let _ = self.host_kernels.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        }
        id.into()
    }

    /// Call at the begin and the end of a region or copy.
    #[inline(always)]
    pub fn at_edge(&self) {
        if self.in_use.load(Relaxed) {
            let _ = self.fence();
        }
    }

    #[cold]
    fn fence(&self) -> Result<(), &'static str> {
        let device = DeviceId(self.device.load(Relaxed));
        if self.host_kernels.load(Relaxed) > 0 {
            return Err("a device kernel was launched during a host kernel, so it was not fenced; \
                        only its launch is seen");
        }
        if is_being_captured(device.backend()) {
            return Err("a kernel was captured into a graph, where a fence is an error; \
                        only its capture is seen");
        }
        let fence = lock(&self.runtimes).last().copied().flatten();
        if let Some(fence) = fence {
            // SAFETY: a runtime that has not finalized gave us this function.
            unsafe { fence(device.0) };
        }
        Ok(())
    }
}
