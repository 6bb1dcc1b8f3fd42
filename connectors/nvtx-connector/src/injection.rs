//! NVTX has no library: a profiler names its own in a variable, and fills in the caller's tables
//! of functions when asked. This is the caller's side of that.

#![allow(unsafe_code)]

use kokkoscope_common::{boundary::Library, warnings};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{from_ref, null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

const NVTX_VERSION: u32 = 3;
/// The number of function ids of each module, from module 1 (core) on. Profilers ask for them all.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];

type Slot = AtomicPtr<c_void>;
static SLOTS: [[Slot; 16]; 6] = [const { [const { AtomicPtr::new(null_mut()) }; 16] }; 6];

#[repr(C)]
struct CallbacksTable {
    size: usize,
    module_table: extern "C" fn(c_uint, Option<&mut *const *const Slot>, Option<&mut c_uint>) -> c_int,
}

#[repr(C)]
struct VersionTable {
    size: usize,
    version: u32,
    reserved: u32,
    set_injection_version: extern "C" fn(u32),
}

/// A table holds the address of each function's slot. Id 0 is unused, and a null ends it.
extern "C" fn module_table(
    module: c_uint,
    table: Option<&mut *const *const Slot>,
    size: Option<&mut c_uint>,
) -> c_int {
    let Some((slots, &count)) = SLOTS.iter().zip(&MODULE_SIZES).nth((module as usize).wrapping_sub(1)) else {
        return 0;
    };
    let addresses: Vec<_> =
        [null()].into_iter().chain(slots[1..count].iter().map(from_ref)).chain([null()]).collect();
    if let Some(table) = table {
        *table = addresses.leak().as_ptr();
    }
    if let Some(size) = size {
        *size = count as c_uint;
    }
    1
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: CallbacksTable = CallbacksTable { size: size_of::<CallbacksTable>(), module_table };
    static VERSION: VersionTable = VersionTable {
        size: size_of::<VersionTable>(),
        version: NVTX_VERSION,
        reserved: 0,
        set_injection_version: ignore,
    };
    match id {
        1 => from_ref(&CALLBACKS).cast(),
        3 => from_ref(&VERSION).cast(),
        _ => null(),
    }
}

/// The functions of an attached profiler. It may have no use for some.
#[derive(Clone, Copy)]
pub struct Nvtx {
    pub mark: Option<extern "C" fn(*const c_char)>,
    pub start: Option<extern "C" fn(*const c_char) -> u64>,
    pub end: Option<extern "C" fn(u64)>,
    pub push: Option<extern "C" fn(*const c_char) -> c_int>,
    pub pop: Option<extern "C" fn() -> c_int>,
}

impl Nvtx {
    pub fn attach() -> Option<Self> {
        let path = std::env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty())?;
        type Initialize = extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
        let library = Library::open(path.as_ref(), libc::RTLD_LAZY).ok();
        // SAFETY: the profiler names this library for just this call, whose signature NVTX fixes.
        let initialize: Option<Initialize> =
            unsafe { library.and_then(|it| it.function("InitializeInjectionNvtx2")) };
        if initialize.is_none_or(|initialize| initialize(export_table) == 0) {
            let path = path.display();
            warnings::once(format!(
                "NVTX_INJECTION64_PATH names {path}, which does not start as an NVTX profiler"
            ));
            return None;
        }
        // SAFETY: these are the ids of `nvtxMarkA`, `nvtxRangeStartA`, `nvtxRangeEnd`, `nvtxRangePushA`
        // and `nvtxRangePop` in the core module, in the order of the fields.
        unsafe { Some(Self { mark: core(2), start: core(5), end: core(7), push: core(9), pop: core(11) }) }
    }
}

/// The caller names the function's true type.
unsafe fn core<F>(id: usize) -> Option<F> {
    // SAFETY: `F` is a function pointer, for which null is `None`.
    unsafe { std::mem::transmute_copy(&SLOTS[0][id].load(Relaxed)) }
}
