//! The one tool of a library, from its start to its last report.
//!
//! The public methods are those that the exported hooks call, inside the entry guard.

use super::fencing::{Fencer, TOOLS_OWN_FENCE};
use super::tuning::TuningCall;
use super::{arguments, loaded_mark};
use crate::frames::FastEvent;
use crate::runtime::own_stack::on_own_stack;
use crate::runtime::owner::{self, Notice, owner};
use crate::runtime::{allocator, entry, forks, static_program, stdio};
use crate::runtime::{libraries_to_the_right, lock, process};
use crate::{Event, KernelId, Label, Occasion, Output, Startup, Tool, abi, settings, text, warnings};
use std::ffi::{CStr, CString, c_char};
use std::io;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard, Once, OnceLock};

/// What Kokkos passes when the user has given no arguments.
const NO_ARGUMENT: &str = "kokkos_tools_impl_unset_option";

pub struct Connector<T> {
    first: OnceLock<Running<T>>,
    /// The first tool, or this worker's. No tool is ever dropped, since another thread may be inside an event at any
    /// time.
    running: AtomicPtr<Running<T>>,
    /// This is set in a forked child whose parent's Kokkos was running, until the child uses that Kokkos.
    has_inherited_kokkos: AtomicBool,
}

struct Running<T> {
    tool: T,
    fencer: Fencer,
    startup: Startup,
    process: u32,
    /// How many Kokkos runtimes have called init and not yet finalize. The lock is held during a report.
    runtimes: Mutex<usize>,
    /// The tool of a worker. Only a forked child fills the cell, so each child finds it empty and unlocked.
    in_worker: OnceLock<Option<Box<Self>>>,
}

impl<T: Tool> Running<T> {
    fn start(sequence: i32, interface_version: u64) -> Self {
        let startup = Startup { output: Output::from_environment(T::NAME), sequence, interface_version };
        let (fencer, runtimes, in_worker) = Default::default();
        Self { tool: T::start(&startup), fencer, startup, process: std::process::id(), runtimes, in_worker }
    }
}

/// Passes the owner's notices to this library's connector, once that has started.
static LISTENER: OnceLock<Box<dyn Fn(Notice) + Send + Sync>> = OnceLock::new();

extern "C" fn on_notice(notice: Notice) {
    if let Some(listener) = LISTENER.get() {
        entry::enter(|| listener(notice));
    }
}

/// A function in this section runs after the static destructors, which may still finalize Kokkos.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if LISTENER.get().is_some() {
            entry::enter(|| (owner().end)(Notice::Exit));
        }
    }
    at_exit
};

impl<T: Tool> Connector<T> {
    #[allow(clippy::new_without_default, reason = "it only ever initializes a static")]
    pub const fn new() -> Self {
        Self {
            first: OnceLock::new(),
            running: AtomicPtr::new(null_mut()),
            has_inherited_kokkos: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    fn running(&self) -> Option<&Running<T>> {
        // SAFETY: it is null, or points into `self.first`.
        unsafe { self.running.load(Acquire).as_ref() }
    }

    #[inline(always)]
    fn taking_events(&self) -> Option<&Running<T>> {
        self.running().filter(|_| entry::takes_events())
    }

    /// The tool, while it takes events.
    #[inline(always)]
    pub fn tool(&self) -> Option<&T> {
        self.taking_events().map(|running| &running.tool)
    }

    /// Call before an event that begins work. Most forked children never do any, and get no tool.
    #[inline(always)]
    pub fn start_if_forked(&self) {
        if !entry::takes_events() && self.has_inherited_kokkos.load(Acquire) {
            self.start_in_worker();
        }
    }

    /// The fast path of [`receive`](Self::receive). `None` if the event has to take that.
    #[inline(always)]
    pub fn receive_fast(&self, event: FastEvent<'_>) -> Option<u64> {
        if matches!(event, FastEvent::Begin(kind, _, device) if kind.is_kernel() && device.is_asynchronous())
        {
            return None;
        }
        self.tool()?.fast_event(event).map(KernelId::get)
    }

    /// Gives the tool an event, between the fences that it wants. Returns the id for Kokkos to keep.
    #[inline(always)]
    pub fn receive(&self, mut event: Event<'_>) -> u64 {
        let is_work = matches!(
            event,
            Event::BeginKernel(_) | Event::BeginCopy(_) | Event::PushRegion(_) | Event::Allocate(_)
        );
        if is_work {
            self.start_if_forked();
        }
        let Some(Running { tool, fencer, .. }) = self.taking_events() else { return 0 };
        let mut notes = 0;
        match &mut event {
            Event::BeginKernel(it) => notes = fencer.before_kernel(it.device, |on| tool.wants_fences(on)),
            Event::EndKernel(_, id) => *id = fencer.after_kernel(id.get()),
            Event::BeginFence(fence) if Fencer::is_caused_by_a_tool(fence.label) => return TOOLS_OWN_FENCE,
            Event::EndFence(id) if id.get() == TOOLS_OWN_FENCE => return 0,
            Event::PushRegion(_) | Event::PopRegion | Event::BeginCopy(_) | Event::EndCopy => {
                fencer.at_edge()
            }
            _ => {}
        }
        tool.event(event).get() | notes
    }

    pub unsafe fn tune(&self, call: TuningCall) {
        let Some(tool) = self.tool() else { return };
        // SAFETY: the call holds Kokkos's arguments.
        unsafe { call.send(|event| _ = tool.event(event)) };
    }

    /// Locks the count of runtimes. `None` if the tool may not report in this process, or the lock is stuck.
    fn runtimes(&self) -> Option<MutexGuard<'_, usize>> {
        lock::lock_unless_stuck(&self.running().filter(|_| entry::may_report())?.runtimes)
    }

    pub fn init(&'static self, sequence: i32, interface_version: u64, _: u32, _: *mut abi::DeviceInfo) {
        if static_program::refuses_to_start() {
            return entry::silence();
        }
        self.start_in_worker();
        if entry::may_report() {
            let first = self.first.get_or_init(|| on_own_stack(|| self.start(sequence, interface_version)));
            let _ = self.running.compare_exchange(null_mut(), from_ref(first).cast_mut(), Release, Acquire);
        }
        self.add_runtime();
    }

    fn add_runtime(&self) {
        let Some(mut runtimes) = self.runtimes() else { return };
        *runtimes += 1;
        if *runtimes == 1 {
            self.note_in_loaded_mark('+');
        }
        entry::start_events();
    }

    fn start(&'static self, sequence: i32, interface_version: u64) -> Running<T> {
        entry::prepare();
        stdio::prepare(T::NAME);
        std::panic::set_hook(Box::new(report_panic));
        allocator::prepare();
        process::stay_loaded();
        forks::prepare();
        if sequence == 0 && !T::LOADS_OTHER_TOOLS && !libraries_to_the_right().is_empty() {
            stdio::warn(
                "Kokkos loads only the first library of its list, so the rest will not load; \
                 put libkp_chain.so first to run them all",
            );
        }
        let _ = LISTENER.set(Box::new(|notice| self.on_notice(notice)));
        if T::LOADS_OTHER_TOOLS {
            (owner().join)(on_notice, false, 0);
        } else {
            (owner().join)(on_notice, settings::CATCH_SIGNALS.is_on(), snapshot_interval_ns().unwrap_or(0));
        }
        Running::start(sequence, interface_version)
    }

    /// Starts a tool in a forked child that has none yet, or waits for the thread that is starting one.
    #[cold]
    fn start_in_worker(&self) {
        let lineage = std::iter::successors(self.first.get(), |it| it.in_worker.get()?.as_deref());
        let Some(parent) = lineage.take_while(|it| it.process != std::process::id()).last() else { return };
        let _ = parent.in_worker.get_or_init(|| {
            if !(T::FOLLOWS_FORKS && entry::become_worker(|| (owner().follow_fork)())) {
                if !T::LOADS_OTHER_TOOLS {
                    stdio::warn("this tool cannot record a process that was forked after Kokkos had started; use spawn");
                }
                return None;
            }
            warnings::start_in_worker();
            let Startup { sequence, interface_version, .. } = parent.startup;
            let running = on_own_stack(|| Box::new(Running::start(sequence, interface_version)));
            self.running.store(from_ref(&*running).cast_mut(), Release);
            if self.has_inherited_kokkos.load(Acquire) {
                self.add_runtime();
            }
            Some(running)
        });
        self.has_inherited_kokkos.store(false, Release);
    }

    fn note_in_loaded_mark(&self, sign: char) {
        if let Some(running) = self.running() {
            loaded_mark::note(&running.startup.output, (!T::LOADS_OTHER_TOOLS).then_some(sign));
        }
    }

    pub fn finalize(&self) {
        let Some(mut runtimes) = self.runtimes().filter(|runtimes| **runtimes > 0) else { return };
        *runtimes -= 1;
        if let Some(running) = self.running() {
            running.fencer.forget_newest_runtime();
        }
        if *runtimes == 0 {
            entry::stop_events();
            self.report(Occasion::Finalize);
        }
    }

    fn on_notice(&self, notice: Notice) {
        let occasion = match notice {
            Notice::Stop => return entry::stop_events(),
            Notice::Fork => {
                self.has_inherited_kokkos.fetch_or(entry::takes_events(), Release);
                return entry::stop_events();
            }
            Notice::Exit => Occasion::Exit,
            Notice::QuickExit => {
                stdio::leave_buffer_alone();
                Occasion::Exit
            }
            _ if T::LOADS_OTHER_TOOLS => return,
            Notice::MpiAbort => Occasion::Signal("MPI_Abort"),
            Notice::Signal(signal) => Occasion::Signal(owner::signal_name(signal)),
            Notice::Snapshot => Occasion::Snapshot,
        };
        // At a signal, the interrupted thread may hold a lock for good.
        lock::WAITS_WITHOUT_LIMIT.set(notice == Notice::Snapshot);
        let Some(mut runtimes) = self.runtimes() else { return };
        let (was_running, ends) =
            (*runtimes > 0, matches!(notice, Notice::Exit | Notice::QuickExit | Notice::MpiAbort));
        if ends {
            *runtimes = 0;
            entry::stop_events();
        }
        if was_running && occasion == Occasion::Snapshot {
            forks::between_forks(|| self.report(occasion));
        } else if was_running {
            self.report(occasion);
        }
        if ends && let Some(running) = self.running() {
            running.tool.process_ends();
        }
    }

    fn report(&self, occasion: Occasion) {
        let Some(Running { tool, startup, .. }) = self.running() else { return };
        report_safely(|| tool.report(&startup.output.on(occasion)));
        if occasion != Occasion::Snapshot {
            warnings::print_counted();
            self.note_in_loaded_mark('-');
        }
    }

    /// Turns Kokkos's global fencing off.
    pub unsafe fn request_settings(&self, _: u32, settings: *mut abi::ToolSettings) {
        // SAFETY: Kokkos passes its settings to write to, and the flag is the first field.
        unsafe { arguments::store(settings.cast::<bool>(), false) };
    }

    pub fn provide_interface(&self, _: u32, interface: abi::ToolProgrammingInterface) {
        if let Some(running) = self.taking_events() {
            running.fencer.add_runtime(interface.fence);
        }
    }

    pub fn parse_args(&self, words: &[Label<'_>]) {
        let words = words.iter().map(|word| text::decode(word.bytes()).into_owned());
        let words: Vec<_> = words.filter(|word| word != NO_ARGUMENT).collect();
        if let Some(tool) = self.tool() {
            tool.arguments(&words);
        }
    }

    /// Prints the help and stops the tool, since the user wants no report after the help.
    pub fn print_help(&self, _: *mut c_char) {
        let settings: String = Self::settings().map(|setting| format!("{setting}\n")).collect();
        let _ = stdio::write_stdout(format!("Kokkoscope {}: {}\n{settings}\n", T::NAME, T::ABOUT).as_bytes());
        if !T::LOADS_OTHER_TOOLS {
            self.note_in_loaded_mark('-');
            entry::silence();
        }
    }

    /// The help as JSON, for the `kokkoscope` command. It needs no init.
    pub fn describe() -> &'static CStr {
        static DESCRIPTION: OnceLock<CString> = OnceLock::new();
        let settings: Vec<_> = Self::settings().collect();
        let json =
            serde_json::json!({ "version": 1, "name": T::NAME, "about": T::ABOUT, "settings": settings });
        DESCRIPTION.get_or_init(|| CString::new(json.to_string()).unwrap_or_default())
    }

    fn settings() -> impl Iterator<Item = &'static settings::Setting> {
        T::SETTINGS.iter().chain(settings::SHARED)
    }
}

pub fn snapshot_interval_ns() -> Option<u64> {
    settings::SNAPSHOT_SECONDS.number(0.01..=1e9).map(|seconds| (seconds * 1e9) as u64)
}

/// Runs a report with the stack and the memory that it needs. An error becomes a warning.
pub fn report_safely(report: impl FnOnce() -> io::Result<()>) {
    match allocator::with_room_for_report(|| on_own_stack(report)) {
        Some(result) => result.unwrap_or_else(|error| warnings::warn_of(&error)),
        None => stdio::warn("there is no memory left for the report"),
    }
}

fn report_panic(panic: &std::panic::PanicHookInfo<'_>) {
    static REPORT: Once = Once::new();
    let what = panic.to_string().replace('\n', " ");
    REPORT.call_once(|| {
        stdio::warn(format_args!("the tool {what}; it stops here and the application runs on"))
    });
}
