//! Starts the sanitizer, and leads each thread into it with its own state and, where needed, the lock.

use crate::masks::Masks;
use crate::reporter::Reporter;
use crate::{halt, meter};
use kokkoscope_common::runtime::{Library, enter, stop_panics};
use kokkoscope_common::{Setting, process};
use kokkoscope_findings::Suppressions;
use kokkoscope_sanitizer::{Access, Engine, Sanitizer, Thread};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const SANITIZE: Setting = Setting::new(
    "KOKKOSCOPE_SANITIZE",
    "0, 1 or all",
    "With 0, an instrumented program does not check itself; with all, it checks every launch for races (default: 1).",
);

/// A program that has one of these symbols is linked with another sanitizer's runtime.
const OTHER_SANITIZERS: [&str; 4] =
    ["__asan_init", "__hwasan_init", "__msan_init", "__tsan_ignore_thread_begin"];

pub struct Runtime {
    pub sanitizer: Sanitizer,
    pub reporter: Reporter,
}

static IS_INSTRUMENTED: AtomicBool = AtomicBool::new(false);
static RUNTIME: OnceLock<Runtime> = OnceLock::new();

thread_local! {
    /// The state has no destructor, since static objects use views after the main thread's variables are destroyed.
    static THREAD: RefCell<ManuallyDrop<Thread>> = RefCell::default();
    static THREAD_END: ThreadEnd = const { ThreadEnd };
}

struct ThreadEnd;

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        with_engine(|engine, thread| {
            engine.flush_deferred_checks(thread);
            *thread = Thread::default();
        });
    }
}

pub fn note_instrumented() {
    IS_INSTRUMENTED.store(true, Relaxed);
}

/// Returns `None` unless the program is being checked.
#[inline(always)]
pub fn running() -> Option<&'static Runtime> {
    RUNTIME.get().filter(|_| !meter::is_running())
}

/// The error says why the program is not checked.
pub fn start() -> Result<(), &'static str> {
    // SAFETY: the addresses are not used.
    let has = |symbol: &&str| unsafe { Library::global().function::<*const u8>(symbol) }.is_some();
    let checks_all = SANITIZE.parse(|it| Some(it.eq_ignore_ascii_case("all"))) == Some(true);
    if !checks_all && SANITIZE.switch() == Some(false) {
        return Err("KOKKOSCOPE_SANITIZE is 0");
    } else if OTHER_SANITIZERS.iter().any(has) {
        return Err("the program was built with another sanitizer");
    } else if !IS_INSTRUMENTED.load(Relaxed) {
        return Err("the program was built without instrumentation");
    }
    // Libraries that are loaded later must find this copy, and not the one that is loaded as a tool.
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL | libc::RTLD_NODELETE;
    if let Some(path) = process::own_library() {
        let _ = Library::open(&path, flags);
    }
    let (suppressions, reporter) = (Suppressions::from_settings(), Reporter::new());
    if let Some(error) = &suppressions.error {
        reporter.fail_later(error);
    }
    RUNTIME.get_or_init(|| Runtime {
        sanitizer: Sanitizer::new(Engine::new(suppressions, checks_all)),
        reporter,
    });
    Ok(())
}

/// Does nothing in a signal handler that has interrupted the sanitizer.
#[inline(always)]
fn with_thread<R>(work: impl FnOnce(&'static Runtime, &mut Thread) -> R) -> Option<R> {
    let runtime = running()?;
    let address = Masks::with(|masks| {
        if masks.thread.get().is_null() {
            masks.thread.set(THREAD.with(|it| std::ptr::from_ref(it).cast()));
        }
        masks.thread.get()
    });
    // SAFETY: the variable is this thread's, and lives as long as it does.
    let thread = unsafe { &*address.cast::<RefCell<ManuallyDrop<Thread>>>() };
    Some(work(runtime, &mut *thread.try_borrow_mut().ok()?))
}

fn locked<R>(is_event: bool, work: impl FnOnce(&mut Engine, &mut Thread) -> R) -> Option<R> {
    running()?;
    let _ = THREAD_END.try_with(|_| ());
    enter(|| {
        with_thread(|Runtime { sanitizer, reporter }, thread| {
            let engine = &mut *if is_event { sanitizer.lock_for_event(thread) } else { sanitizer.lock() };
            let result = work(engine, thread);
            Masks::with(|masks| masks.follow(thread));
            reporter.publish_updates(engine);
            if is_event && halt::is_due() {
                halt::abort();
            }
            result
        })
    })
}

/// Runs `work` under the lock, and prints what it finds. Returns `None` if the program is not being checked.
pub fn with_engine<R>(work: impl FnOnce(&mut Engine, &mut Thread) -> R) -> Option<R> {
    locked(false, work)
}

/// As [`with_engine`], for an event that may change allocations, links or marks.
pub fn with_event<R>(work: impl FnOnce(&mut Engine, &mut Thread) -> R) -> Option<R> {
    locked(true, work)
}

/// Runs work that concerns this thread alone, without the lock.
pub fn with_own_thread(work: impl FnOnce(&mut Thread)) {
    enter(|| {
        with_thread(|_, thread| {
            work(thread);
            Masks::with(|masks| masks.follow(thread));
        })
    });
}

/// Runs an event within a launch, which takes the lock only if it finds something.
#[inline]
pub fn within_launch<R>(work: impl FnOnce(&Sanitizer, &mut Thread) -> R) -> Option<R> {
    let (result, has_updates) = stop_panics(|| {
        with_thread(|runtime, thread| {
            let result = work(&runtime.sanitizer, thread);
            Masks::with(|masks| masks.follow(thread));
            (result, std::mem::take(&mut thread.has_updates))
        })
    })?;
    if has_updates {
        with_engine(|_, _| ());
    }
    Some(result)
}

#[inline(always)]
pub fn access(access: &Access) {
    if halt::is_due() {
        halt::check_access(access.agent);
    }
    match with_thread(
        #[inline(always)]
        |runtime, thread| runtime.sanitizer.try_access(thread, access),
    ) {
        Some(true) => {}
        Some(false) => access_with_lock(access.clone()),
        None => meter::access(access.clone()),
    }
}

#[cold]
#[inline(never)]
fn access_with_lock(access: Access) {
    with_engine(|engine, thread| engine.access(thread, &access));
}

/// Whether this thread is inside the sanitizer, and may hold its lock.
pub fn is_inside() -> bool {
    with_thread(|_, _| ()).is_none()
}
