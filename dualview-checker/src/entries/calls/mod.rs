//! Puts a stand-in before each function of `table.rs`, in every library that calls one.

mod buffers;
mod table;

use super::faults::sees_faults_first;
use crate::guard::Until;
use crate::shared::running;
use crate::tracker::Tracker;
use kokkoscope_common::boundary::{Library, enter};
use kokkoscope_common::process;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, OnceLock};
use table::{Arguments, Call};

/// A cancelled thread unwinds through it.
#[rustfmt::skip]
type Function = unsafe extern "C-unwind" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

struct Intercepted {
    name: String,
    call: Call,
    original: Function,
}

macro_rules! stand_ins {
    ($($row:literal)*) => { [$(stand_ins!($row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    ($row:literal: $($column:literal)*) => { [$(stand_in::<{ 16 * $row + $column }>),*] };
}

static STAND_INS: [[Function; 16]; 16] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
static INTERCEPTED: [OnceLock<Intercepted>; 256] = [const { OnceLock::new() }; 256];
static HANDLE_BYTES: LazyLock<Option<usize>> = LazyLock::new(kokkoscope_mpi::handle_bytes);

/// Covers the libraries that were loaded since the last call. Do not hold the tracker: a library's
/// start-up code may wait for it, while this waits for the loader.
pub fn cover_new_libraries() {
    static COVERED: AtomicU64 = AtomicU64::new(0);
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let loads = loads_so_far();
    let Some(_turn) = (COVERED.load(Relaxed) != loads).then(|| ONE_AT_A_TIME.try_lock().ok()).flatten()
    else {
        return;
    };
    COVERED.store(loads, Relaxed);
    let is_exempt =
        |name: &str| ["libkp_", "libc.so", "ld-", "linux-vdso"].iter().any(|it| name.starts_with(it));
    let own = process::own_library();
    let paths = process::loaded_libraries().into_iter().filter(|path| {
        Some(path) != own.as_ref() && !is_exempt(&path.file_name().unwrap_or_default().to_string_lossy())
    });
    for library in paths.filter_map(|path| Library::loaded(&path)).chain([Library::global()]) {
        let target = |name: &str, is_its_own: bool| stand_in_for(name).filter(|_| !is_its_own);
        // SAFETY: a stand-in passes on all arguments and the result.
        unsafe { kokkoscope_relink::redirect(library, target) };
    }
}

fn loads_so_far() -> u64 {
    unsafe extern "C" fn first(info: *mut libc::dl_phdr_info, _: usize, loads: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer given below.
        unsafe { loads.cast::<u64>().write((*info).dlpi_adds) };
        1
    }
    let mut loads = 0_u64;
    // SAFETY: `first` uses the pointer during the call only.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut loads).cast()) };
    loads
}

fn stand_in_for(name: &str) -> Option<*mut c_void> {
    let call = table::named(name)?;
    let position = INTERCEPTED.iter().position(|slot| slot.get().is_none_or(|it| it.name == name))?;
    if INTERCEPTED[position].get().is_none() {
        // SAFETY: see `Arguments`.
        let original = unsafe { Library::first_with(name, process::loaded_libraries())?.function(name) }?;
        // SAFETY: as above.
        let preloaded =
            unsafe { Library::global().function::<Function>(name) }.filter(|&it| !is_in_program(it));
        let _ = INTERCEPTED[position].set(Intercepted {
            name: name.into(),
            call,
            original: preloaded.unwrap_or(original),
        });
    }
    Some(STAND_INS.as_flattened()[position] as *mut c_void)
}

/// The program's own entry for a library's function would lead back to the stand-in.
fn is_in_program(function: Function) -> bool {
    let base = |address| process::module_at(address).map(|(_, base)| base);
    // SAFETY: the call only answers.
    base(function as usize) == base(unsafe { libc::getauxval(libc::AT_PHDR) } as usize)
}

#[rustfmt::skip]
#[allow(clippy::too_many_arguments, reason = "see `Arguments`")]
unsafe extern "C-unwind" fn stand_in<const POSITION: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize,
) -> usize {
    // SAFETY: these are the arguments of that function.
    INTERCEPTED[POSITION].get().map_or(0, |it| unsafe { it.run([a, b, c, d, e, f, g, h, i, j, k, l]) })
}

impl Intercepted {
    unsafe fn call(&self, [a, b, c, d, e, f, g, h, i, j, k, l]: Arguments) -> usize {
        // SAFETY: they are the application's arguments.
        unsafe { (self.original)(a, b, c, d, e, f, g, h, i, j, k, l) }
    }

    #[inline(never)]
    unsafe fn run(&self, mut arguments: Arguments) -> usize {
        let Some(shared) = running() else {
            // SAFETY: the arguments are those of this function, here and below.
            return unsafe { self.call(arguments) };
        };
        // SAFETY: see above.
        unsafe {
            match self.call {
                Call::Transfers { until, is_mpi, .. } => {
                    let loan = enter(|| {
                        let lent = buffers::of(self.call, &arguments, shared)?;
                        shared.interrupt(|tracker| tracker.lend(&lent, until, is_mpi))?
                    });
                    let result = self.call(arguments);
                    enter(|| match (loan?, until) {
                        (loan, Until::Return) => shared.interrupt(|tracker| tracker.take_back(loan)),
                        (loan, Until::Request(at)) if result as c_int == 0 => {
                            let request = (arguments[at] as *const u32).read();
                            shared.interrupt(|tracker| tracker.lend_until(loan, request))
                        }
                        _ => None,
                    });
                    result
                }
                Call::Completes { is_array } => self.complete(arguments, is_array),
                Call::MayHandleFaults => {
                    let result = self.call(arguments);
                    if self.name.contains("MPI_") {
                        enter(cover_new_libraries);
                    }
                    enter(|| (!sees_faults_first()).then(|| shared.interrupt(Tracker::stop_guard)));
                    result
                }
                Call::MayBlockFaults => {
                    // A fault that is blocked ends the process.
                    let mut set = (arguments[1] as *const libc::sigset_t).as_ref().copied();
                    if let Some(set) = set.as_mut().filter(|_| arguments[0] as c_int != libc::SIG_UNBLOCK) {
                        libc::sigdelset(set, libc::SIGSEGV);
                        arguments[1] = (&raw const *set).addr();
                    }
                    self.call(arguments)
                }
            }
        }
    }

    /// MPI changes the handle of each request that it completes. Its low half tells a handle apart.
    unsafe fn complete(&self, arguments: Arguments, is_array: bool) -> usize {
        let (first, count) = if is_array { (arguments[1], arguments[0] as c_int) } else { (arguments[0], 1) };
        // SAFETY: the application passes that many handles.
        let handle =
            |index: usize| Some(unsafe { ((first + index * (*HANDLE_BYTES)?) as *const u32).read() });
        let before: Vec<_> = enter(|| (0..count.max(0) as usize).map_while(handle).collect());
        // SAFETY: they are the application's arguments.
        let result = unsafe { self.call(arguments) };
        let done = before.iter().enumerate().filter(|&(index, &was)| handle(index) != Some(was));
        enter(|| running()?.interrupt(|tracker| done.for_each(|(_, &request)| tracker.complete(request))));
        result
    }
}
