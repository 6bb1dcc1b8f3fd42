//! NVTX has no library: a profiler names its own in a variable, and fills in the caller's tables
//! of functions when asked. This is the caller's side of that.

#![allow(unsafe_code)]

use kokkoscope_common::runtime::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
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

/// `nvtxEventAttributes_t`, with a message and nothing else.
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category_to_payload: [u32; 7],
    message_type: i32,
    message: *const c_char,
}

/// The functions of an attached profiler. The profiler may lack some.
pub struct Nvtx {
    mark: Option<extern "C" fn(*const c_char)>,
    start: Option<extern "C" fn(*const c_char) -> u64>,
    end: Option<extern "C" fn(u64)>,
    push: Option<extern "C" fn(*const c_char) -> c_int>,
    pop: Option<extern "C" fn() -> c_int>,
    create_domain: Option<extern "C" fn(*const c_char) -> Domain>,
    start_in_domain: Option<extern "C" fn(Domain, &Attributes) -> u64>,
    end_in_domain: Option<extern "C" fn(Domain, u64)>,
}

#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Domain(usize);

impl Nvtx {
    pub fn attach() -> Result<Self, String> {
        let Some(path) = std::env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty()) else {
            return Err("no NVTX profiler is attached: start the program under nsys or `ncu --nvtx`".into());
        };
        type Initialize = extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
        let library = Library::open(path.as_ref(), libc::RTLD_LAZY).ok();
        // SAFETY: the profiler names this library for just this call, whose signature NVTX fixes.
        let initialize: Option<Initialize> =
            unsafe { library.and_then(|it| it.function("InitializeInjectionNvtx2")) };
        if initialize.is_none_or(|initialize| initialize(export_table) == 0) {
            let path = path.display();
            return Err(format!(
                "NVTX_INJECTION64_PATH names {path}, which does not start as an NVTX profiler"
            ));
        }
        const CORE: usize = 1;
        const CORE2: usize = 5;
        // SAFETY: these are the functions' ids in nvtxTypes.h.
        let nvtx = unsafe {
            Self {
                mark: slot(CORE, 2),
                start: slot(CORE, 5),
                end: slot(CORE, 7),
                push: slot(CORE, 9),
                pop: slot(CORE, 11),
                create_domain: slot(CORE2, 12),
                start_in_domain: slot(CORE2, 2),
                end_in_domain: slot(CORE2, 3),
            }
        };
        nvtx.mark(c"Kokkos::Initialization Complete");
        Ok(nvtx)
    }

    pub fn mark(&self, name: &CStr) {
        if let Some(mark) = self.mark {
            mark(name.as_ptr());
        }
    }

    pub fn push(&self, name: &CStr) {
        if let Some(push) = self.push {
            push(name.as_ptr());
        }
    }

    pub fn pop(&self) {
        if let Some(pop) = self.pop {
            pop();
        }
    }

    pub fn start(&self, name: &CStr) -> u64 {
        self.start.map_or(0, |start| start(name.as_ptr()))
    }

    pub fn end(&self, range: u64) {
        if let Some(end) = self.end {
            end(range);
        }
    }

    pub fn domain(&self, name: &CStr) -> Domain {
        self.create_domain.map(|create| create(name.as_ptr())).unwrap_or_default()
    }

    pub fn start_in(&self, domain: Domain, name: &CStr) -> u64 {
        const ASCII: i32 = 1;
        let (version, size) = (NVTX_VERSION as u16, size_of::<Attributes>() as u16);
        let attributes = Attributes {
            version,
            size,
            category_to_payload: [0; 7],
            message_type: ASCII,
            message: name.as_ptr(),
        };
        self.start_in_domain.map_or(0, |start| start(domain, &attributes))
    }

    pub fn end_in(&self, domain: Domain, range: u64) {
        if let Some(end) = self.end_in_domain {
            end(domain, range);
        }
    }
}

/// The caller names the function's true type.
unsafe fn slot<F>(module: usize, id: usize) -> Option<F> {
    // SAFETY: `F` is a function pointer, for which null is `None`.
    unsafe { std::mem::transmute_copy(&SLOTS[module - 1][id].load(Relaxed)) }
}
