//! The trait that a connector implements.

use crate::frames::FastEvent;
use crate::tuning::{Assignment, Goal, Variable};
use crate::{Allocation, Backend, DeepCopy, DualViewEvent, Event, Fence, FrameType, Kernel, KernelId};
use crate::{Label, Output, Setting, text};
use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
/// group is named in [`export_tool!`](crate::export_tool). The test
/// [`Driver`](crate::testing::Driver) refuses a tool that has a method without its group.
///
/// Events come from any thread, at the same time, and they nest: fences and allocations inside
/// kernels, kernels inside copies. Do not count on a begin for every end, or the reverse.
#[allow(unused_variables, reason = "the parameter names document the events")]
#[rustfmt::skip]
pub trait Tool: Sized + Send + Sync + 'static {
    /// A short name for warnings and file names, such as `kernel-timer`.
    const NAME: &'static str;
    /// One sentence for `--kokkos-tools-help`.
    const ABOUT: &'static str;
    /// The tool's own environment variables, for `--kokkos-tools-help`.
    const SETTINGS: &'static [Setting] = &[];
    /// This is true for the chain and the selectors, which have no report of their own.
    #[doc(hidden)]
    const LOADS_OTHER_TOOLS: bool = false;
    /// Whether the tool starts afresh in a forked child that goes on to use Kokkos, as a worker of Python's
    /// `multiprocessing` does. It must keep its state in `Self`, and not in static variables.
    const FOLLOWS_FORKS: bool = false;

    /// Makes the tool, once per process.
    fn start(startup: &Startup) -> Self;

    /// Writes what the tool has seen so far. An error becomes a warning.
    ///
    /// It runs after the last finalize, or at exit without one. It also runs for signals and
    /// snapshots where the user turned those on, while events keep coming, so leave the tool able
    /// to go on. [`Output::occasion`] says which it is.
    fn report(&self, out: &Output) -> io::Result<()> { Ok(()) }

    /// Is called when the process ends, for a tool that holds its report back after finalize.
    #[doc(hidden)]
    fn process_ends(&self) {}

    /// Whether to wait for this asynchronous backend around its kernels, and from its first kernel
    /// on around regions and copies too. A tool that reads a clock needs that to see the work.
    fn wants_fences(&self, backend: Backend) -> bool { false }

    /// The words of `--kokkos-tools-args`. The first may be the program, and they can come twice.
    fn arguments(&self, words: &[String]) {}

    /// Gets every event, and calls its method below. Write this one instead of those to treat events
    /// as values, for example to hand them to [`Frames`](crate::frames::Frames).
    ///
    /// It returns the id of a kernel, fence or section that the event begins.
    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId { call_method(self, event) }

    /// Is tried before [`event`](Self::event) for regions, fences and the kernels of host backends. It must leave
    /// `errno` alone, change nothing if it returns `None`, and do so once the tool has wanted fences.
    #[doc(hidden)]
    #[inline(always)]
    fn fast_event(&self, event: FastEvent<'_>) -> Option<KernelId> { None }

    /// Group `kernels`: a kernel is about to be launched.
    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId { unwritten() }
    /// Group `kernels`: the launch of the kernel that got this id has returned.
    fn end_kernel(&self, kind: FrameType, id: KernelId) { unwritten() }

    /// Group `regions`: a region opens on this thread.
    fn push_region(&self, label: Label<'_>) { unwritten() }
    /// Group `regions`: this thread's innermost region closes.
    fn pop_region(&self) { unwritten() }

    /// Group `memory`: memory was allocated.
    fn allocate(&self, allocation: Allocation<'_>) { unwritten() }
    /// Group `memory`: memory is about to be freed.
    fn deallocate(&self, allocation: Allocation<'_>) { unwritten() }

    /// Group `copies`: a deep copy starts.
    fn begin_copy(&self, copy: DeepCopy<'_>) { unwritten() }
    /// Group `copies`: this thread's innermost deep copy ends.
    fn end_copy(&self) { unwritten() }

    /// Group `fences`: a fence starts to wait.
    fn begin_fence(&self, fence: Fence<'_>) -> KernelId { unwritten() }
    /// Group `fences`: the fence that got this id is over.
    fn end_fence(&self, id: KernelId) { unwritten() }

    /// Group `sections`: makes a profile section, a stopwatch apart from the regions. Returns its id.
    fn create_section(&self, label: Label<'_>) -> u32 { unwritten() }
    /// Group `sections`: the section starts to run.
    fn start_section(&self, id: u32) { unwritten() }
    /// Group `sections`: the section stops.
    fn stop_section(&self, id: u32) { unwritten() }
    /// Group `sections`: the section will not be used again.
    fn destroy_section(&self, id: u32) { unwritten() }

    /// Group `markers`: the application marks a moment.
    fn mark(&self, label: Label<'_>) { unwritten() }

    /// Group `dual_views`: this side was marked as changed.
    fn dual_view_modify(&self, side: DualViewEvent<'_>) { unwritten() }
    /// Group `dual_views`: this side was just overwritten from the other.
    fn dual_view_sync(&self, side: DualViewEvent<'_>) { unwritten() }

    /// Group `metadata`: a fact about the Kokkos build or the application.
    fn metadata(&self, key: &str, value: &str) { unwritten() }

    /// Group `tuning`: the application or Kokkos declares a variable.
    fn declare_variable(&self, variable: &Variable) { unwritten() }
    /// Group `tuning`: a piece of work to be tuned begins.
    fn begin_context(&self, context: usize) { unwritten() }
    /// Group `tuning`: what to aim for in this context, in place of its time.
    fn declare_goal(&self, context: usize, goal: Goal) { unwritten() }
    /// Group `tuning`: change any of the `outputs`, which come with their defaults.
    fn request_values(&self, context: usize, inputs: &[Assignment], outputs: &mut [Assignment]) { unwritten() }
    /// Group `tuning`: the work is done. If the context has a goal, this is what was reached.
    fn end_context(&self, context: usize, reached: Option<&Assignment>) { unwritten() }
}

#[inline(always)]
fn call_method<T: Tool>(tool: &T, event: Event<'_>) -> KernelId {
    match event {
        Event::BeginKernel(kernel) => return tool.begin_kernel(kernel),
        Event::BeginFence(fence) => return tool.begin_fence(fence),
        Event::CreateSection(label) => return u64::from(tool.create_section(label)).into(),
        Event::EndKernel(kind, id) => tool.end_kernel(kind, id),
        Event::PushRegion(label) => tool.push_region(label),
        Event::PopRegion => tool.pop_region(),
        Event::Allocate(allocation) => tool.allocate(allocation),
        Event::Deallocate(allocation) => tool.deallocate(allocation),
        Event::BeginCopy(copy) => tool.begin_copy(copy),
        Event::EndCopy => tool.end_copy(),
        Event::EndFence(id) => tool.end_fence(id),
        Event::StartSection(id) => tool.start_section(id),
        Event::StopSection(id) => tool.stop_section(id),
        Event::DestroySection(id) => tool.destroy_section(id),
        Event::Mark(label) => tool.mark(label),
        Event::DualViewModify(side) => tool.dual_view_modify(side),
        Event::DualViewSync(side) => tool.dual_view_sync(side),
        Event::Metadata(key, value) => {
            tool.metadata(&text::decode(key.bytes()), &text::decode(value.bytes()))
        }
        Event::DeclareVariable(variable) => tool.declare_variable(variable),
        Event::BeginContext(context) => tool.begin_context(context),
        Event::DeclareGoal(context, goal) => tool.declare_goal(context, goal),
        Event::RequestValues(context, given, chosen) => {
            tool.request_values(context, given, &mut chosen.borrow_mut())
        }
        Event::EndContext(context, reached) => tool.end_context(context, reached),
    }
    KernelId::default()
}

/// Whether a test has asked [`has_method_for`]. A real run then never touches the thread-local variable.
static IS_UNDER_TEST: AtomicBool = AtomicBool::new(false);

thread_local! {
    static WAS_UNWRITTEN: Cell<bool> = const { Cell::new(false) };
}

/// The body of each event method that a tool does not write.
#[inline(always)]
fn unwritten<R: Default>() -> R {
    if IS_UNDER_TEST.load(Relaxed) {
        WAS_UNWRITTEN.set(true);
    }
    R::default()
}

/// Calls the method for this event, and says whether the tool has written it.
pub(crate) fn has_method_for(tool: &impl Tool, event: Event<'_>) -> bool {
    IS_UNDER_TEST.store(true, Relaxed);
    WAS_UNWRITTEN.set(false);
    call_method(tool, event);
    !WAS_UNWRITTEN.get()
}
