//! NVTX has no library: a profiler names its own in a variable, and fills in the caller's tables
//! of functions when asked. This is the caller's side of that.

#![allow(unsafe_code)]

use kokkoscope_common::{boundary::Library, warnings};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{from_ref, null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

const NVTX_VERSION: u32 = 3;
/// The number of function ids of each module, from module 1 (core) on. Profilers ask for them all.
const MODULE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const MARK: usize = 2;
const RANGE_START: usize = 5;
const RANGE_END: usize = 7;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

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

/// An attached profiler.
#[derive(Clone, Copy)]
pub struct Nvtx(());

impl Nvtx {
    pub fn attach() -> Option<Self> {
        let path = std::env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty())?;
        type Initialize = extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
        let library = Library::open(path.as_ref(), libc::RTLD_LAZY).ok();
        // SAFETY: the profiler names this library for just this call, whose signature NVTX fixes.
        let initialize =
            library.and_then(|it| unsafe { it.function::<Initialize>("InitializeInjectionNvtx2") });
        let is_attached = initialize.is_some_and(|initialize| initialize(export_table) != 0);
        if !is_attached {
            warnings::warn(
                "nvtx",
                format_args!(
                    "NVTX_INJECTION64_PATH names {}, which does not start as an NVTX profiler",
                    path.display()
                ),
            );
        }
        is_attached.then_some(Self(()))
    }

    /// A core function, unless the profiler has no use for it. The caller names its true type.
    unsafe fn function<F>(&self, id: usize) -> Option<F> {
        let address = SLOTS[0][id].load(Relaxed);
        // SAFETY: `F` is a function pointer.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    pub fn mark(&self, name: &CStr) {
        // SAFETY: this is `nvtxMarkA`.
        unsafe { self.function::<extern "C" fn(*const c_char)>(MARK) }.inspect(|mark| mark(name.as_ptr()));
    }

    pub fn push(&self, name: &CStr) {
        // SAFETY: this is `nvtxRangePushA`.
        unsafe { self.function::<extern "C" fn(*const c_char) -> c_int>(RANGE_PUSH) }
            .map(|push| push(name.as_ptr()));
    }

    pub fn pop(&self) {
        // SAFETY: this is `nvtxRangePop`.
        unsafe { self.function::<extern "C" fn() -> c_int>(RANGE_POP) }.map(|pop| pop());
    }

    pub fn start(&self, name: &CStr) -> Option<u64> {
        // SAFETY: this is `nvtxRangeStartA`.
        unsafe { self.function::<extern "C" fn(*const c_char) -> u64>(RANGE_START) }
            .map(|start| start(name.as_ptr()))
    }

    pub fn end(&self, range: u64) {
        // SAFETY: this is `nvtxRangeEnd`.
        unsafe { self.function::<extern "C" fn(u64)>(RANGE_END) }.inspect(|end| end(range));
    }
}
