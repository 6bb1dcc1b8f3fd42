//! The thread that writes partial reports. It exists only if signals or snapshots are turned on, and in a forked
//! worker.
//!
//! A signal handler may not allocate or lock, so it wakes this thread and waits.
//!
//! A thread's first `malloc` takes 64 MiB of address space for an arena, and the first use of a thread-local
//! variable calls `malloc`. So this is a bare C thread, which does neither until it has a report to write.

use super::members::{self, Notice};
use crate::clock::{self, timespec};
use crate::runtime::{allocator, entry, stdio};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};

const LONGEST_SLEEP_NS: u64 = 3_600_000_000_000;
const LAST_THREAD_CHECK_NS: u64 = 200_000_000;
const STOP_TIMEOUT_NS: u64 = 1_000_000_000;
/// A small stack will do, since reports switch to a larger one.
const STACK_BYTES: usize = 2 << 20;
/// The request for the reports at `_exit`. Any other request is a signal's number.
pub(super) const AT_QUICK_EXIT: i32 = -1;

/// The memory of a semaphore, which a signal handler may post.
static WAKE: [AtomicU64; size_of::<libc::sem_t>().div_ceil(8)] = [const { AtomicU64::new(0) }; 4];
/// The thread's `pthread_t`, or 0.
static THREAD: AtomicUsize = AtomicUsize::new(0);
/// The signal whose report is being written, `AT_QUICK_EXIT`, or 0.
static REQUEST: AtomicI32 = AtomicI32::new(0);
static CPU_CLOCK: AtomicI32 = AtomicI32::new(libc::CLOCK_MONOTONIC);
static FIRST_THREAD_ENDED: AtomicBool = AtomicBool::new(false);

fn semaphore() -> *mut libc::sem_t {
    WAKE.as_ptr().cast_mut().cast()
}

fn wake() {
    // SAFETY: nothing calls this before `start` has initialized the semaphore.
    unsafe { libc::sem_post(semaphore()) };
}

fn deadline_in(ns: u64) -> libc::timespec {
    timespec(clock::read_ns(libc::CLOCK_REALTIME) + ns)
}

/// Returns whether the thread could be started.
pub(super) fn start(snapshot_ns: u64) -> bool {
    unsafe extern "C" fn first_thread_ends(_: *mut c_void) {
        FIRST_THREAD_ENDED.store(true, SeqCst);
        wake();
    }
    extern "C" fn run(snapshot_ns: *mut c_void) -> *mut c_void {
        // SAFETY: the name is short enough.
        unsafe { libc::prctl(libc::PR_SET_NAME, c"kokkoscope".as_ptr()) };
        entry::enter(|| watch(snapshot_ns.addr() as u64));
        null_mut()
    }
    // SAFETY: the semaphore has no user yet, and all other pointers are to locals or atomics.
    unsafe {
        libc::sem_init(semaphore(), 0, 0);
        let (mut thread, mut key, mut attributes) = (0, 0, std::mem::zeroed());
        let argument = std::ptr::without_provenance_mut(snapshot_ns as usize);
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
        THREAD.store(usize::MAX, SeqCst);
        let error = entry::without_signals(|| libc::pthread_create(&mut thread, &attributes, run, argument));
        libc::pthread_attr_destroy(&mut attributes);
        THREAD.store(if error == 0 { thread as usize } else { 0 }, SeqCst);
        if error != 0 {
            let error = std::io::Error::from_raw_os_error(error);
            stdio::warn(format_args!("no partial reports: cannot start a thread: {error}"));
            return false;
        }
        libc::pthread_getcpuclockid(thread, CPU_CLOCK.as_ptr());
        // This uses a key, because `pthread_exit` in `main` runs no destructor of a `thread_local!`.
        if libc::pthread_key_create(&mut key, Some(first_thread_ends)) == 0 {
            libc::pthread_setspecific(key, std::ptr::dangling());
        }
    }
    true
}

/// Ends the thread, which a leak checker would otherwise list.
pub(super) fn stop() {
    let thread = THREAD.swap(0, SeqCst) as libc::pthread_t;
    if thread != 0 {
        wake();
        // SAFETY: only this call joins the thread. On the thread itself it fails at once.
        unsafe { libc::pthread_timedjoin_np(thread, null_mut(), &deadline_in(STOP_TIMEOUT_NS)) };
    }
}

/// Clears the state in a forked child, which lacks the thread.
pub(super) fn forget() {
    THREAD.store(0, SeqCst);
    REQUEST.store(0, SeqCst);
    FIRST_THREAD_ENDED.store(false, SeqCst);
}

pub(super) fn is_running() -> bool {
    THREAD.load(SeqCst) != 0
}

fn watch(snapshot_ns: u64) {
    let next_snapshot = || if snapshot_ns == 0 { u64::MAX } else { clock::monotonic_ns() + snapshot_ns };
    let mut snapshot_at = next_snapshot();
    while is_running() {
        let may_be_last = FIRST_THREAD_ENDED.load(SeqCst);
        if may_be_last && is_last_thread() {
            return;
        }
        let longest_ns = if may_be_last { LAST_THREAD_CHECK_NS } else { LONGEST_SLEEP_NS };
        let sleep_ns = snapshot_at.saturating_sub(clock::monotonic_ns()).min(longest_ns);
        // SAFETY: `start` has initialized the semaphore.
        unsafe { libc::sem_timedwait(semaphore(), &deadline_in(sleep_ns)) };
        if is_reporting() {
            let request = REQUEST.load(SeqCst);
            notify(if request == AT_QUICK_EXIT { Notice::QuickExit } else { Notice::Signal(request) });
            REQUEST.store(0, SeqCst);
        } else if clock::monotonic_ns() >= snapshot_at {
            notify(Notice::Snapshot);
            snapshot_at = next_snapshot();
        }
    }
}

/// The C library ends the process if it has no memory for a thread-local variable, so `malloc` is tried first.
fn notify(notice: Notice) {
    // SAFETY: the block is only freed.
    let has_memory = || unsafe {
        let block = std::hint::black_box(libc::malloc(1 << 16));
        libc::free(block);
        !block.is_null()
    };
    if !has_memory() {
        allocator::give_up_reserve();
    }
    if has_memory() {
        members::notify(notice);
    }
}

/// After `main` has called `pthread_exit`, the process ends with its last thread.
fn is_last_thread() -> bool {
    let is_alive = |thread: &std::fs::DirEntry| {
        !String::from_utf8_lossy(&std::fs::read(thread.path().join("stat")).unwrap_or_default())
            .contains(") Z ")
    };
    std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.flatten().filter(is_alive).count() == 1)
}

/// Asks for a report, unless one is being written. A signal handler may call this and the functions below.
pub(super) fn request_report(signal: i32, before_waking: impl FnOnce()) {
    if REQUEST.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        before_waking();
        wake();
    }
}

pub(super) fn is_reporting() -> bool {
    REQUEST.load(SeqCst) != 0 && is_running()
}

/// The processor time that the thread has used.
pub(super) fn cpu_ns() -> u64 {
    clock::read_ns(CPU_CLOCK.load(Relaxed))
}
