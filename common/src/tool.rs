//! The trait that a connector implements.

use crate::{
    Allocation, Backend, DeepCopy, DualViewEvent, Fence, FrameType, Kernel, KernelId, Label, Output, Setting,
};
use std::io;

/// What a tool is told when it starts.
#[non_exhaustive]
pub struct Startup {
    /// Where its output goes. Keep a clone to write during the run.
    pub output: Output,
    /// Its position among the loaded tools, from 0.
    pub sequence: i32,
    /// The date that numbers the runtime's tool interface, such as 20240906.
    pub interface_version: u64,
}

impl Startup {
    /// Prints the customary line that says which tool was loaded, as a [banner](Output::banner).
    pub fn announce(&self, title: &str) {
        self.output.banner(format_args!(
            "KokkosP: {title} Library Initialized (sequence is {}, version: {})\n",
            self.sequence, self.interface_version
        ));
    }
}

/// A Kokkos tool. Each event method does nothing unless you write it, and is called only if its
/// group is named in [`export_tool!`](crate::export_tool).
///
/// Events come from any thread, at the same time, and they nest: fences and allocations inside
/// kernels, kernels inside copies. Do not count on a begin for every end, or the reverse.
#[allow(unused_variables, reason = "the parameter names document the events")]
pub trait Tool: Sized + Send + Sync + 'static {
    /// A short name for warnings and file names, such as `kernel-timer`.
    const NAME: &'static str;
    /// One sentence for `--kokkos-tools-help`.
    const ABOUT: &'static str;
    /// The tool's own environment variables, for `--kokkos-tools-help`.
    const SETTINGS: &'static [Setting] = &[];
    /// For the chain and the gates, which have no report of their own.
    #[doc(hidden)]
    const LOADS_OTHER_TOOLS: bool = false;

    /// Makes the tool, once per process.
    fn start(startup: &Startup) -> Self;

    /// Writes what the tool has seen so far. An error becomes a warning.
    ///
    /// It runs after the last finalize, or at exit without one. It also runs for signals and
    /// snapshots where the user turned those on, while events keep coming, so leave the tool able
    /// to go on. [`Output::occasion`] says which it is.
    fn report(&self, out: &Output) -> io::Result<()> {
        Ok(())
    }

    /// Whether to wait for this asynchronous backend around its kernels, and from its first kernel
    /// on around regions and copies too. A tool that reads a clock needs that to see the work.
    fn wants_fences(&self, backend: Backend) -> bool {
        false
    }

    /// The words of `--kokkos-tools-args`. The first may be the program, and they can come twice.
    fn arguments(&self, words: &[String]) {}

    /// Group `kernels`: a kernel is about to be launched.
    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        KernelId::default()
    }
    /// Group `kernels`: the launch of the kernel that got this id has returned.
    fn end_kernel(&self, kind: FrameType, id: KernelId) {}

    /// Group `regions`: a region opens on this thread.
    fn push_region(&self, label: Label<'_>) {}
    /// Group `regions`: this thread's innermost region closes.
    fn pop_region(&self) {}

    /// Group `memory`: memory was allocated.
    fn allocate(&self, allocation: Allocation<'_>) {}
    /// Group `memory`: memory is about to be freed.
    fn deallocate(&self, allocation: Allocation<'_>) {}

    /// Group `copies`: a deep copy starts.
    fn begin_copy(&self, copy: DeepCopy<'_>) {}
    /// Group `copies`: this thread's innermost deep copy ends.
    fn end_copy(&self) {}

    /// Group `fences`: a fence starts to wait.
    fn begin_fence(&self, fence: Fence<'_>) -> KernelId {
        KernelId::default()
    }
    /// Group `fences`: the fence that got this id is over.
    fn end_fence(&self, id: KernelId) {}

    /// Group `sections`: makes a profile section, a stopwatch apart from the regions. Returns its id.
    fn create_section(&self, label: Label<'_>) -> u32 {
        0
    }
    /// Group `sections`: the section starts to run.
    fn start_section(&self, id: u32) {}
    /// Group `sections`: the section stops.
    fn stop_section(&self, id: u32) {}
    /// Group `sections`: the section will not be used again.
    fn destroy_section(&self, id: u32) {}

    /// Group `markers`: the application marks a moment.
    fn mark(&self, label: Label<'_>) {}

    /// Group `dual_views`: this side was marked as changed.
    fn dual_view_modify(&self, side: DualViewEvent<'_>) {}
    /// Group `dual_views`: this side was just overwritten from the other.
    fn dual_view_sync(&self, side: DualViewEvent<'_>) {}

    /// Group `metadata`: a fact about the Kokkos build or the application.
    fn metadata(&self, key: &str, value: &str) {}
}
