//! The life cycle of a connector: repeated init, exit without finalize, fork and panic.

use super::fencing::Fencer;
use super::{signals, watcher};
use crate::output::sys;
use crate::{Occasion, Output, Startup, Tool, abi, lock, process, settings, warnings};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// The one tool of a library.
pub struct Connector<T> {
    /// Null whenever events are to be ignored. The hot path checks nothing else.
    active: AtomicPtr<Running<T>>,
    /// Never dropped: another thread may be inside an event at any time.
    running: OnceLock<Running<T>>,
    /// How many Kokkos runtimes have called init and not yet finalize. Held during a report.
    runtimes: Mutex<usize>,
    /// After a panic, or once the user has asked for help and no report is wanted.
    silenced: AtomicBool,
    description: OnceLock<CString>,
}

pub(super) struct Running<T> {
    pub tool: T,
    pub fencer: Fencer,
    output: Output,
}

/// What signal, fork and snapshot code needs of the library's connector.
pub(super) trait Life: Sync {
    fn report_partial(&self, occasion: Occasion);
    fn ignore_events(&self);
}

static LIFE: OnceLock<&'static dyn Life> = OnceLock::new();
static OWNER_PROCESS: AtomicU32 = AtomicU32::new(0);

/// Whether this process is a copy of the one that started the tool. Such a copy must write nothing,
/// and its locks may be held by threads that it does not have.
pub fn is_forked_child() -> bool {
    let owner = OWNER_PROCESS.load(Relaxed);
    owner != 0 && owner != std::process::id()
}

extern "C" fn in_forked_child() {
    if let Some(life) = LIFE.get() {
        life.ignore_events();
    }
}

impl<T: Tool> Connector<T> {
    #[allow(clippy::new_without_default, reason = "it only ever initializes a static")]
    pub const fn new() -> Self {
        Self {
            active: AtomicPtr::new(null_mut()),
            running: OnceLock::new(),
            runtimes: Mutex::new(0),
            silenced: AtomicBool::new(false),
            description: OnceLock::new(),
        }
    }

    /// Runs `work` on the tool if it takes events, and stops a panic.
    #[inline(always)]
    pub(super) fn dispatch<R: Default>(&self, work: impl FnOnce(&Running<T>) -> R) -> R {
        // SAFETY: the pointer is null or points into `self.running`.
        match unsafe { self.active.load(Acquire).as_ref() } {
            Some(running) => self.guard(|| work(running)),
            None => R::default(),
        }
    }

    /// Runs `work` on the tool if it takes events, for hooks that `Tool` has no method for.
    #[inline(always)]
    pub fn with_tool<R: Default>(&self, work: impl FnOnce(&T) -> R) -> R {
        self.dispatch(|running| work(&running.tool))
    }

    #[inline(always)]
    fn guard<R: Default>(&self, work: impl FnOnce() -> R) -> R {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            self.silence();
            R::default()
        })
    }

    #[cold]
    fn silence(&self) {
        self.silenced.store(true, Relaxed);
        self.ignore_events();
    }

    /// `None` where the life cycle must stand still.
    fn runtimes(&self) -> Option<MutexGuard<'_, usize>> {
        let usable = !is_forked_child() && !self.silenced.load(Relaxed);
        usable.then(|| lock::lock_unless_stuck(&self.runtimes))?
    }

    pub fn init(&'static self, sequence: i32, interface_version: u64) {
        let Some(mut runtimes) = self.runtimes() else { return };
        self.guard(|| {
            let running = self.running.get_or_init(|| self.start(sequence, interface_version));
            *runtimes += 1;
            self.active.store(ptr::from_ref(running).cast_mut(), Release);
        });
    }

    fn start(&'static self, sequence: i32, interface_version: u64) -> Running<T> {
        OWNER_PROCESS.store(std::process::id(), Relaxed);
        warnings::set_tool_name(T::NAME);
        std::panic::set_hook(Box::new(report_panic));
        sys::note_closed_descriptors();
        process::stay_loaded();
        let _ = LIFE.set(self);
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        if sequence == 0 && !T::LOADS_OTHER_TOOLS {
            warn_of_unloaded_libraries();
        }
        let startup = Startup { output: Output::from_environment(T::NAME), sequence, interface_version };
        if let Some(mark) = settings::LOADED_MARK.raw().filter(|_| startup.output.rank() == 0) {
            let _ = std::fs::File::create_new(mark);
        }
        if !T::LOADS_OTHER_TOOLS {
            watcher::start(self);
        }
        Running { tool: T::start(&startup), fencer: Fencer::default(), output: startup.output }
    }

    pub fn finalize(&self) {
        let Some(mut runtimes) = self.runtimes().filter(|runtimes| **runtimes > 0) else { return };
        *runtimes -= 1;
        self.dispatch(|running| running.fencer.forget_newest_runtime());
        if *runtimes == 0 {
            self.finish(Occasion::Finalize);
        }
    }

    /// Runs from `.fini_array`, so after the static destructors that may still finalize Kokkos.
    pub fn at_exit(&self) {
        signals::wait_for_pending_signal();
        if let Some(mut runtimes) = self.runtimes().filter(|runtimes| **runtimes > 0) {
            *runtimes = 0;
            self.finish(Occasion::Exit);
        }
    }

    fn finish(&self, occasion: Occasion) {
        self.ignore_events();
        self.report(occasion);
    }

    fn report(&self, occasion: Occasion) {
        let Some(running) = self.running.get() else { return };
        self.guard(|| {
            if let Err(error) = running.tool.report(&running.output.on(occasion)) {
                warnings::warn_of(&error);
            }
            if occasion != Occasion::Snapshot {
                warnings::print_counted();
            }
        });
    }

    pub fn provide_interface(&self, interface: &abi::ToolProgrammingInterface) {
        self.dispatch(|running| running.fencer.add_runtime(interface.fence));
    }

    pub fn print_help(&self) {
        self.guard(|| {
            let settings: String = Self::settings().map(|setting| format!("{setting}\n")).collect();
            let help = format!("Kokkoscope {}: {}\n{settings}\n", T::NAME, T::ABOUT);
            let _ = sys::write_stdout(help.as_bytes());
        });
        if !T::LOADS_OTHER_TOOLS {
            self.silence();
        }
    }

    /// The help as JSON, for the `kokkoscope` command. It needs no init.
    pub fn describe(&self) -> *const c_char {
        let json = || {
            let settings: Vec<_> = Self::settings().collect();
            serde_json::json!({ "version": 1, "name": T::NAME, "about": T::ABOUT, "settings": settings })
        };
        self.description.get_or_init(|| CString::new(json().to_string()).unwrap_or_default()).as_ptr()
    }

    fn settings() -> impl Iterator<Item = &'static settings::Setting> {
        T::SETTINGS.iter().chain(settings::SHARED)
    }
}

impl<T: Tool> Life for Connector<T> {
    fn report_partial(&self, occasion: Occasion) {
        if let Some(_held) = self.runtimes().filter(|runtimes| **runtimes > 0) {
            self.report(occasion);
        }
    }

    fn ignore_events(&self) {
        self.active.store(null_mut(), Release);
    }
}

fn report_panic(panic: &std::panic::PanicHookInfo<'_>) {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    if !REPORTED.swap(true, Relaxed) {
        let what = panic.to_string().replace('\n', " ");
        warnings::print(format_args!("the tool {what}; it stops here and the application runs on"));
    }
}

fn warn_of_unloaded_libraries() {
    if !super::libraries_to_the_right().is_empty() {
        warnings::print(
            "Kokkos loads only the first library of its list, so the rest will not load; \
             put libkp_chain.so first to run them all",
        );
    }
}
