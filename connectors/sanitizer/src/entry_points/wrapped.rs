//! The functions that the linker's `--wrap` leads here, as `cli/src/fake_kokkos/instrumentation.rs` lists them.

use super::accesses::is_trapped;
use super::caller::{Unused, with_caller};
use crate::masks::Masks;
use crate::{lifecycle, meter, runtime};
use kokkoscope_sanitizer::{Access, Agent, Kind};
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

type Pointer = *mut c_void;

unsafe extern "C" {
    fn __chk_fail() -> !;
    fn quick_exit(status: c_int) -> !;
}

/// `room` is an argument only in the fortified form.
unsafe extern "C" fn copy<const IS_MOVE: bool, const IS_FORTIFIED: bool>(
    to: Pointer,
    from: Pointer,
    bytes: usize,
    room: Unused,
    _: Unused,
    caller: usize,
) -> Pointer {
    let range = |start: Pointer| start.addr()..start.addr().saturating_add(bytes);
    if is_trapped(range(from), Kind::BulkRead) || is_trapped(range(to), Kind::Write) {
        let agent = Agent::Function(if IS_MOVE { "memmove" } else { "memcpy" }, caller);
        runtime::with_engine(|engine, thread| engine.copy(thread, to.addr(), from.addr(), bytes, agent));
        meter::access(Access::plain(range(from), Kind::BulkRead, agent));
        meter::access(Access::plain(range(to), Kind::Write, agent));
    }
    // SAFETY: these are the program's arguments.
    unsafe {
        if IS_FORTIFIED && bytes > room.assume_init() {
            __chk_fail();
        }
        libc::memmove(to, from, bytes)
    }
}

unsafe extern "C" fn fill<const IS_FORTIFIED: bool>(
    to: Pointer,
    value: c_int,
    bytes: usize,
    room: Unused,
    _: Unused,
    caller: usize,
) -> Pointer {
    let range = to.addr()..to.addr().saturating_add(bytes);
    if is_trapped(range.clone(), Kind::Write) {
        let agent = Agent::Function("memset", caller);
        runtime::with_engine(|engine, thread| engine.fill(thread, range.clone(), agent));
        meter::access(Access::plain(range, Kind::Write, agent));
    }
    // SAFETY: these are the program's arguments.
    unsafe {
        if IS_FORTIFIED && bytes > room.assume_init() {
            __chk_fail();
        }
        libc::memset(to, value, bytes)
    }
}

with_caller!("__wrap_memcpy", copy::<false, false>);
with_caller!("__wrap_memmove", copy::<true, false>);
with_caller!("__wrap_memset", fill::<false>);
with_caller!("__wrap___memcpy_chk", copy::<false, true>);
with_caller!("__wrap___memmove_chk", copy::<true, true>);
with_caller!("__wrap___memset_chk", fill::<true>);
// Clang 15 and later call these names for `memcpy` and its relatives.
with_caller!("__tsan_memcpy", copy::<false, false>);
with_caller!("__tsan_memmove", copy::<true, false>);
with_caller!("__tsan_memset", fill::<false>);

/// A GPU has a heap of its own, from which a kernel may allocate.
fn allocated(start: Pointer, bytes: usize) -> Pointer {
    if Masks::with(|masks| masks.is_device.get()) && !start.is_null() {
        runtime::with_engine(|engine, thread| {
            engine.allocate_in_kernel(thread, start.addr()..start.addr() + bytes)
        });
    }
    start
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_malloc(bytes: usize) -> Pointer {
    // SAFETY: the call only allocates.
    allocated(unsafe { libc::malloc(bytes) }, bytes)
}

macro_rules! operators_new {
    ($($symbol:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("__wrap_", $symbol))]
            extern "C-unwind" fn new(bytes: usize) -> Pointer {
                type New = extern "C-unwind" fn(usize) -> Pointer;
                // SAFETY: `New` is the operator's type. It is looked up at run time, since a C program has no C++
                // library.
                static NEW: LazyLock<Option<New>> = LazyLock::new(|| unsafe {
                    std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, concat!($symbol, "\0").as_ptr().cast()))
                });
                NEW.map_or_else(|| __wrap_malloc(bytes), |new| allocated(new(bytes), bytes))
            }
        };
    )*};
}

operators_new!("_Znwm" "_Znam");

#[unsafe(no_mangle)]
extern "C" fn __wrap__exit(status: c_int) -> ! {
    // SAFETY: the program has asked for it.
    unsafe { libc::_exit(lifecycle::exit_status(status)) }
}

#[unsafe(no_mangle)]
extern "C" fn __wrap__Exit(status: c_int) -> ! {
    __wrap__exit(status)
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_quick_exit(status: c_int) -> ! {
    // SAFETY: the program has asked for it.
    unsafe { quick_exit(lifecycle::exit_status(status)) }
}
