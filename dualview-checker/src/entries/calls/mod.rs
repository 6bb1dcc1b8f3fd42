//! Puts a stand-in before each function of `table.rs`, in every library that calls one.

mod buffers;
mod table;

use super::faults::sees_faults_first;
use crate::guard::Until;
use crate::shared::{Shared, running};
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
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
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
        let in_a_library = || Library::first_with(name, process::loaded_libraries());
        // SAFETY: see `Arguments`.
        let of = |library: Library| unsafe { library.function::<Function>(name) };
        let original = of(Library::global()).filter(|&it| !is_stub(it)).or_else(|| of(in_a_library()?))?;
        let _ = INTERCEPTED[position].set(Intercepted { name: name.into(), call, original });
    }
    Some(STAND_INS.as_flattened()[position] as *mut c_void)
}

/// A program that takes the address of a library's function has a stub for it, which would lead back to the stand-in.
fn is_stub(function: Function) -> bool {
    const RTLD_DL_SYMENT: c_int = 1;
    let mut symbol = std::ptr::null::<libc::Elf64_Sym>();
    // SAFETY: zero is valid for `Dl_info`, and the call leaves null or a symbol's entry.
    unsafe {
        libc::dladdr1(
            function as *const c_void,
            &mut std::mem::zeroed(),
            (&raw mut symbol).cast(),
            RTLD_DL_SYMENT,
        );
        symbol.as_ref().is_some_and(|symbol| symbol.st_shndx == 0)
    }
}

#[rustfmt::skip]
#[allow(clippy::too_many_arguments, reason = "see `Arguments`")]
unsafe extern "C-unwind" fn stand_in<const POSITION: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize,
) -> usize {
    // SAFETY: these are the arguments of that function.
    INTERCEPTED[POSITION].get().map_or(0, |it| unsafe { it.run([a, b, c, d, e, f, g, h, i, j, k, l, m]) })
}

impl Intercepted {
    unsafe fn call(&self, [a, b, c, d, e, f, g, h, i, j, k, l, m]: Arguments) -> usize {
        // SAFETY: they are the application's arguments.
        unsafe { (self.original)(a, b, c, d, e, f, g, h, i, j, k, l, m) }
    }

    /// The arguments are those of the intercepted function, in this and the following methods.
    #[inline(never)]
    unsafe fn run(&self, mut arguments: Arguments) -> usize {
        // SAFETY: see above.
        unsafe {
            let Some(shared) = running() else { return self.call(arguments) };
            match self.call {
                Call::Transfers { until, is_mpi, .. } => self.transfer(arguments, until, is_mpi, shared),
                Call::Completes { is_array } => self.complete(arguments, is_array, shared),
                Call::MayHandleFaults => self.stay_in_front(arguments, shared),
                // A fault that is blocked ends the process.
                Call::SetsAction => {
                    let mut action = (arguments[1] as *const libc::sigaction).as_ref().copied();
                    if let Some(action) = action.as_mut().filter(|_| arguments[0] as c_int != libc::SIGSEGV) {
                        libc::sigdelset(&mut action.sa_mask, libc::SIGSEGV);
                        arguments[1] = (&raw const *action).addr();
                    }
                    self.stay_in_front(arguments, shared)
                }
                Call::MayBlockFaults => {
                    let mut set = (arguments[1] as *const libc::sigset_t).as_ref().copied();
                    if let Some(set) = set.as_mut().filter(|_| arguments[0] as c_int != libc::SIG_UNBLOCK) {
                        libc::sigdelset(set, libc::SIGSEGV);
                        arguments[1] = (&raw const *set).addr();
                    }
                    self.call(arguments)
                }
                Call::Frees => {
                    enter(|| shared.interrupt(|tracker| tracker.forget_unannounced(arguments[0])));
                    self.call(arguments)
                }
            }
        }
    }

    unsafe fn transfer(&self, arguments: Arguments, until: Until, is_mpi: bool, shared: &Shared) -> usize {
        // SAFETY: see `run`. A call that has succeeded has filled its request.
        unsafe {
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
    }

    unsafe fn stay_in_front(&self, arguments: Arguments, shared: &Shared) -> usize {
        // SAFETY: see `run`.
        let result = unsafe { self.call(arguments) };
        if self.name.contains("MPI_") {
            enter(cover_new_libraries);
        }
        enter(|| (!sees_faults_first()).then(|| shared.interrupt(Tracker::stop_guard)));
        result
    }

    /// MPI changes the handle of each request that it completes. Its low half tells a handle apart.
    unsafe fn complete(&self, arguments: Arguments, is_array: bool, shared: &Shared) -> usize {
        let (first, count) = if is_array { (arguments[1], arguments[0] as c_int) } else { (arguments[0], 1) };
        // SAFETY: the application passes that many handles.
        let handle =
            |index: usize| Some(unsafe { ((first + index * (*HANDLE_BYTES)?) as *const u32).read() });
        // Before the call, since another thread may get the same handle as soon as it completes.
        let take = |tracker: &mut Tracker| {
            let requests = (0..count.max(0) as usize).map_while(|index| Some((index, handle(index)?)));
            Vec::from_iter(requests.filter_map(|(index, it)| Some((index, it, tracker.take_loan(it)?))))
        };
        let loans = enter(|| shared.interrupt(take)).unwrap_or_default();
        // SAFETY: see `run`.
        let result = unsafe { self.call(arguments) };
        for (index, request, loan) in loans {
            let is_open = handle(index) == Some(request);
            enter(|| {
                shared.interrupt(|it| if is_open { it.lend_until(loan, request) } else { it.take_back(loan) })
            });
        }
        result
    }
}
