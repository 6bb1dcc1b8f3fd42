//! Handles the end of the process, whose status tells of errors, and its forks.

use crate::runtime::{self, Runtime, running};
use crate::{meter, reporter};
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_findings::exit_code;
use kokkoscope_sanitizer::Engine;
use kokkoscope_traffic::Meter;
use std::cell::RefCell;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The setting is read in advance, since `_exit` may come from a signal handler.
static STATUS_FOR_ERRORS: AtomicU8 = AtomicU8::new(0);

thread_local! {
    static HELD_FOR_FORK: RefCell<Option<MutexGuard<'static, Engine>>> = const { RefCell::new(None) };
    static METER_HELD_FOR_FORK: RefCell<Option<MutexGuard<'static, Meter>>> = const { RefCell::new(None) };
}

pub fn prepare() {
    STATUS_FOR_ERRORS.store(exit_code::of_sanitizer(), Relaxed);
    exit_code::choose_at_exit(finish);
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork::<false>), Some(after_fork::<true>)) };
}

pub fn exit_status(status: c_int) -> c_int {
    let has_errors = running().is_some_and(|runtime| runtime.reporter.has_errors());
    if status == 0 && has_errors { STATUS_FOR_ERRORS.load(Relaxed).into() } else { status }
}

fn finish(status: c_int) -> c_int {
    // The deferred findings are printed before the count.
    runtime::with_event(|engine, _| engine.end_run());
    if let Some(Runtime { reporter, .. }) = running() {
        runtime::with_engine(|engine, _| on_own_stack(|| reporter.finish(engine)));
    }
    exit_status(status)
}

/// Ends the process with a failure, since a run that is only partly checked must not pass for a clean one.
pub fn fail(why: &str) -> ! {
    reporter::print(why);
    // SAFETY: the calls take no pointer of ours.
    unsafe {
        libc::fflush(null_mut());
        libc::_exit(libc::EXIT_FAILURE)
    }
}

/// Holds the locks across a fork. A lock that another thread held would stay locked in the child for good.
extern "C" fn before_fork() {
    let held = running().filter(|_| !runtime::is_inside()).map(|it| it.sanitizer.lock());
    let _ = HELD_FOR_FORK.try_with(|slot| slot.replace(held));
    let _ = METER_HELD_FOR_FORK.try_with(|slot| slot.replace(meter::hold()));
}

extern "C" fn after_fork<const IS_CHILD: bool>() {
    let _ = METER_HELD_FOR_FORK.try_with(RefCell::take);
    if let Ok(Some(mut engine)) = HELD_FOR_FORK.try_with(RefCell::take)
        && IS_CHILD
    {
        engine.forget_findings();
    }
}
