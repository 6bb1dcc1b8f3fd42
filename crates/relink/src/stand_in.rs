//! Puts a stand-in before chosen functions, in every library that calls one.

use crate::tables::redirect;
use kokkoscope_common::boundary::Library;
use kokkoscope_common::process;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// No intercepted function has more, or any that is not an integer or a pointer. Those that a
/// caller did not pass are whatever lies on its stack, and must not be looked at.
pub type Arguments = [usize; 13];

/// What runs in place of a function. It must pass the call on.
pub type Handler = Box<dyn Fn(Intercepted) -> usize + Send + Sync>;

/// A cancelled thread unwinds through it.
#[rustfmt::skip]
type Function = unsafe extern "C-unwind" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

/// One call by the application.
#[derive(Clone, Copy)]
pub struct Intercepted {
    pub name: &'static str,
    pub arguments: Arguments,
    /// The return address, or 0 on a processor where it is not known.
    pub caller: usize,
    next: Function,
}

impl Intercepted {
    /// Calls the function that was meant.
    ///
    /// # Safety
    /// The arguments are the application's, or as good.
    pub unsafe fn pass_on(&self) -> usize {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = self.arguments;
        // SAFETY: see above.
        unsafe { (self.next)(a, b, c, d, e, f, g, h, i, j, k, l, m) }
    }
}

struct Slot {
    name: String,
    /// The real function, or the stand-in of a tool that came first.
    next: Function,
    handler: Handler,
}

macro_rules! entries {
    ($($row:literal)*) => { [$(entries!($row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    ($row:literal: $($column:literal)*) => { [$(entry::<{ 16 * $row + $column }> as *mut c_void),*] };
}

const ENTRIES: [[*mut c_void; 16]; 32] =
    entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
static SLOTS: [OnceLock<Slot>; 512] = [const { OnceLock::new() }; 512];

/// Covers the libraries that were loaded since the last call, each once, so that several tools can
/// stand before one function. Hold no lock that a library's start-up code may wait for, since this
/// waits for the loader.
pub fn cover_new_libraries(handler_for: impl Fn(&str) -> Option<Handler>) {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    static COVERED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let loads = loads_so_far();
    let Some(mut covered) = (LOADS.load(Relaxed) != loads).then(|| COVERED.try_lock().ok()).flatten() else {
        return;
    };
    LOADS.store(loads, Relaxed);
    let own = process::own_library();
    let is_exempt =
        |path: &Path| ["libkp_", "libc.so", "ld-", "linux-vdso"].iter().any(|it| is_named(path, it));
    let paths =
        process::loaded_libraries().into_iter().filter(|it| Some(it) != own.as_ref() && !is_exempt(it));
    for library in paths.filter_map(|path| Library::loaded(&path)).chain([Library::global()]) {
        let (handle, is_redirected) = (library.handle(), Cell::new(false));
        let target = |name: &str, is_its_own: bool, now| {
            let handler = (!is_its_own).then(|| handler_for(name))??;
            stand_in_for(name, now, handler).inspect(|_| is_redirected.set(true))
        };
        if !covered.contains(&handle.addr()) {
            // SAFETY: a stand-in passes on all arguments and the result.
            unsafe { redirect(library, target) };
        }
        if is_redirected.get() {
            covered.push(handle.addr());
        } else {
            // SAFETY: this gives back our own reference, so that the application can unload it.
            unsafe { libc::dlclose(handle) };
        }
    }
}

fn is_named(path: &Path, start: &str) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().starts_with(start)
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

/// `now` is where the call goes so far.
fn stand_in_for(name: &str, now: *mut c_void, handler: Handler) -> Option<*mut c_void> {
    // SAFETY: see `Arguments`.
    let of = |library: Library| unsafe { library.function::<Function>(name) };
    let next = if process::module_at(now.addr()).is_some_and(|(path, _)| is_named(&path, "libkp_")) {
        // SAFETY: it is another tool's stand-in.
        unsafe { std::mem::transmute::<*mut c_void, Function>(now) }
    } else {
        let in_a_library = || of(Library::first_with(name, process::loaded_libraries())?);
        of(Library::global()).filter(|&it| !is_stub(it)).or_else(in_a_library)?
    };
    let fits = |slot: &Slot| slot.name == name && std::ptr::fn_addr_eq(slot.next, next);
    let position = SLOTS.iter().position(|slot| slot.get().is_none_or(fits))?;
    SLOTS[position].get_or_init(|| Slot { name: name.into(), next, handler });
    Some(ENTRIES.as_flattened()[position])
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

/// Rust cannot ask for its return address, so this hands it on in the first register for floats.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C" fn entry<const POSITION: usize>() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("movq xmm0, [rsp]", "jmp {}", sym stand_in::<POSITION>);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("fmov d0, x30", "b {}", sym stand_in::<POSITION>);
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[rustfmt::skip]
#[allow(clippy::too_many_arguments, reason = "see `Arguments`")]
unsafe extern "C-unwind" fn entry<const POSITION: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize,
) -> usize {
    // SAFETY: these are the application's arguments.
    unsafe { stand_in::<POSITION>(a, b, c, d, e, f, g, h, i, j, k, l, m, 0.0) }
}

#[rustfmt::skip]
#[allow(clippy::too_many_arguments, reason = "see `Arguments`")]
unsafe extern "C-unwind" fn stand_in<const POSITION: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, caller: f64,
) -> usize {
    let (arguments, caller) = ([a, b, c, d, e, f, g, h, i, j, k, l, m], caller.to_bits() as usize);
    let run = |Slot { name, next, handler }: &'static Slot| handler(Intercepted { name, arguments, caller, next: *next });
    SLOTS[POSITION].get().map_or(0, run)
}
