//! NVIDIA's Compute Sanitizer API, which puts patch.cu into the program's kernels.
//!
//! The API must be subscribed to before CUDA makes its context, and Kokkos does that before it loads a
//! tool. So the driver loads this library first, as `CUDA_INJECTION64_PATH` tells it to.

use super::kernels::{self, Kernel, ProbeTable};
use super::memory::{DeviceMemory, Gpu};
use super::modules::Modules;
use crate::settings::DUALVIEW_KERNELS;
use kokkoscope_common::runtime::{Library, enter, is_being_captured};
use kokkoscope_common::{Backend, functions, lock, process, warnings};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

const LIBRARY: &str = "libsanitizer-public.so";
const PATCH_FUNCTION: &CStr = c"kokkoscope_access";
const GLOBAL_MEMORY_ACCESS: u32 = 3;

/// Each of these is a domain and the id of a callback.
const CONTEXT_CREATED: (u32, u32) = (3, 3);
const MODULE_LOADED: (u32, u32) = (3, 9);
const MODULE_UNLOADS: (u32, u32) = (3, 10);
const LAUNCH_BEGINS: (u32, u32) = (5, 1);
const COPY_BEGINS: (u32, u32) = (6, 1);
const FILL_BEGINS: (u32, u32) = (7, 1);
const GRAPH_IS_MADE: (u32, u32) = (10, 1);
const GRAPH_BEGINS: (u32, u32) = (10, 6);
const CALLBACKS: [(u32, u32); 8] = [
    CONTEXT_CREATED,
    MODULE_LOADED,
    MODULE_UNLOADS,
    LAUNCH_BEGINS,
    COPY_BEGINS,
    FILL_BEGINS,
    GRAPH_IS_MADE,
    GRAPH_BEGINS,
];

#[repr(align(8))]
struct Aligned<T: ?Sized>(T);
static PATCH: &Aligned<[u8]> = &Aligned(*include_bytes!("patch.fatbin"));

/// The start of `Sanitizer_LaunchData`.
#[repr(C)]
struct Launch {
    context: usize,
    _cuda_stream: usize,
    stream: usize,
    module: usize,
    function: usize,
    _name: usize,
    _sizes: [u32; 9],
    _grid: u64,
    handle: usize,
}

type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const usize);

functions!(Api {
    subscribe = "sanitizerSubscribe": extern "C" fn(&mut usize, Callback, usize) -> c_int,
    enable = "sanitizerEnableCallback": unsafe extern "C" fn(u32, usize, u32, u32) -> c_int,
    describe = "sanitizerGetResultString": extern "C" fn(c_int, &mut *const c_char) -> c_int,
    add_patches = "sanitizerAddPatches": unsafe extern "C" fn(*const u8, usize) -> c_int,
    choose_instructions = "sanitizerPatchInstructions": unsafe extern "C" fn(u32, usize, *const c_char) -> c_int,
    patch = "sanitizerPatchModule": unsafe extern "C" fn(usize) -> c_int,
    unpatch = "sanitizerUnpatchModule": unsafe extern "C" fn(usize) -> c_int,
    set_data = "sanitizerSetLaunchCallbackData": unsafe extern "C" fn(usize, usize, usize, usize) -> c_int,
});

#[derive(Default)]
struct State {
    modules: Modules,
    /// The end of each view's device side, by its start.
    views: BTreeMap<usize, usize>,
}

/// The errors continue the sentence "the Compute Sanitizer API ...".
static API: OnceLock<Result<Api, String>> = OnceLock::new();
static FAILURE: OnceLock<String> = OnceLock::new();
static STATE: Mutex<Option<State>> = Mutex::new(None);
static UNWATCHED_WORK: AtomicU64 = AtomicU64::new(0);
/// Inside a kernel or a deep copy, the guard already knows what a copy or a fill does to the views.
static IS_IN_KERNEL_OR_COPY: AtomicBool = AtomicBool::new(false);

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    work(lock(&STATE).get_or_insert_default())
}

impl Api {
    fn load() -> Result<Self, String> {
        let folders = [PathBuf::new()]
            .into_iter()
            .chain(process::cuda_toolkits().map(|root| root.join("compute-sanitizer")));
        let library = folders.flat_map(|folder| Library::open(&folder.join(LIBRARY), libc::RTLD_NOW)).next();
        let library =
            library.ok_or(format!("was not found ({LIBRARY} is not on the library path or in CUDA_HOME)"))?;
        Self::resolve(library).map_err(|name| format!("lacks the function {name}"))
    }

    fn check(&self, status: c_int) -> Result<(), String> {
        let mut text = c"an unknown error".as_ptr();
        if status != 0 {
            (self.describe)(status, &mut text);
            // SAFETY: the API's texts are static C strings, and it leaves none for an unknown error.
            let text = unsafe { text.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) };
            return Err(format!("refused ({})", text.unwrap_or_default()));
        }
        Ok(())
    }

    fn subscribed(self) -> Result<Self, String> {
        let mut subscriber = 0;
        self.check((self.subscribe)(&mut subscriber, on_callback, 0))?;
        for (domain, id) in CALLBACKS {
            // SAFETY: the subscriber is live.
            self.check(unsafe { (self.enable)(1, subscriber, domain, id) })?;
        }
        Ok(self)
    }

    /// Never call this inside the callback of a launch, where it would wait for ever.
    unsafe fn patch_module(&self, module: usize) -> Result<(), String> {
        // SAFETY: the caller knows the module to be loaded.
        unsafe {
            self.check((self.choose_instructions)(GLOBAL_MEMORY_ACCESS, module, PATCH_FUNCTION.as_ptr()))?;
            self.check((self.patch)(module))
        }
    }

    fn launch_begins(&self, launch: &Launch) -> Result<(), String> {
        let table = kernels::with_own(|kernel| {
            let probe = kernel.probe.filter(|_| Gpu::get().is_some_and(|it| it.context == launch.context));
            let is_patched =
                with_state(|state| state.modules.launched(launch.module, probe.map(|it| it.kernel)));
            let is_watched = is_patched && probe.is_some();
            kernel.was_watched |= is_watched;
            UNWATCHED_WORK.fetch_add((!is_watched && !kernel.is_harmless).into(), Relaxed);
            is_patched.then(|| probe.map_or(0, |it| it.address))
        });
        let Some(table) = table else { return Ok(()) };
        // SAFETY: the handles are those of this launch.
        self.check(unsafe { (self.set_data)(launch.handle, launch.function, launch.stream, table) })
    }
}

fn working_api() -> Option<&'static Api> {
    API.get()?.as_ref().ok().filter(|_| FAILURE.get().is_none())
}

/// The CUDA driver calls this when it starts.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    enter(|| {
        if DUALVIEW_KERNELS.is_on() {
            API.get_or_init(|| Api::load()?.subscribed());
        }
    });
    1
}

unsafe extern "C" fn on_callback(_: *mut c_void, domain: u32, id: u32, data: *const usize) {
    let Some(Ok(api)) = API.get() else { return };
    let note_write = |address: usize| {
        let is_in_view = |state: &mut State| {
            state.views.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
        };
        UNWATCHED_WORK
            .fetch_add((!IS_IN_KERNEL_OR_COPY.load(Relaxed) && with_state(is_in_view)).into(), Relaxed);
    };
    // SAFETY: each callback has its own kind of data, and these are the offsets of its fields.
    enter(|| unsafe {
        let mut outcome = Ok(());
        match (domain, id) {
            CONTEXT_CREATED => outcome = api.check((api.add_patches)(PATCH.0.as_ptr(), *data)),
            MODULE_LOADED if FAILURE.get().is_none() => {
                with_state(|state| state.modules.set_loaded(*data.add(1), true));
                outcome = api.patch_module(*data.add(1));
            }
            MODULE_UNLOADS => with_state(|state| state.modules.set_loaded(*data.add(1), false)),
            GRAPH_IS_MADE => with_state(|state| state.modules.are_in_graphs = true),
            LAUNCH_BEGINS => outcome = api.launch_begins(&*data.cast()),
            COPY_BEGINS => note_write(*data.add(7)),
            FILL_BEGINS => note_write(*data.add(3)),
            _ => _ = UNWATCHED_WORK.fetch_add(1, Relaxed),
        }
        if let Err(why) = outcome {
            let _ = FAILURE.set(why);
        }
    });
}

/// Call this only if the user has asked for kernels to be watched.
pub fn warn_if_kernels_are_unwatched() {
    let too_late = || {
        Api::load().err().unwrap_or(
            "must start before CUDA does: use `kokkoscope run`, on a CUDA build of the program".into(),
        )
    };
    let why = API.get().map_or_else(|| Some(too_late()), |api| api.as_ref().err().or(FAILURE.get()).cloned());
    if let Some(why) = why {
        warnings::once(format!(
            "kernels are not watched: the Compute Sanitizer API {why}; the guard goes on without it"
        ));
    }
}

pub fn is_working() -> bool {
    working_api().is_some()
}

/// Whether this thread's next kernel can be watched.
pub fn can_watch() -> bool {
    is_working() && kernels::is_alone()
}

/// Counts the GPU's work whose writes were not seen. Returns `None` if no writes are seen at all.
pub fn unwatched_work() -> Option<u64> {
    working_api().map(|_| UNWATCHED_WORK.load(Relaxed))
}

pub fn set_in_kernel_or_copy(is_in_kernel_or_copy: bool) {
    IS_IN_KERNEL_OR_COPY.store(is_in_kernel_or_copy, Relaxed);
}

/// The launches of this kernel do not count as unwatched work.
pub fn begin_harmless_kernel() {
    kernels::begin(Kernel { is_harmless: true, ..Kernel::default() });
}

pub fn begin_unwatched_kernel() {
    begin_kernel(None);
}

/// A copy or a fill into a live view counts as unwatched work, unless Kokkos has announced it.
pub fn set_view(memory: &DeviceMemory, is_live: bool) {
    with_state(|state| {
        if is_live {
            state.views.insert(memory.0.start, memory.0.end);
        } else {
            state.views.remove(&memory.0.start);
        }
    });
}

/// Call this before each kernel, while the GPU is idle. With a table, this thread's launches are watched from then on.
pub(super) fn begin_kernel(probe: Option<ProbeTable>) {
    let Some(api) = working_api() else { return };
    kernels::begin(Kernel { probe, ..Kernel::default() });
    if !kernels::is_alone() || is_being_captured(Backend::Cuda) {
        return;
    }
    let modules = with_state(|state| state.modules.switch_due(probe.map(|it| it.kernel)));
    // SAFETY: these modules are loaded.
    let change = |module| unsafe {
        if probe.is_some() { api.patch_module(module) } else { api.check((api.unpatch)(module)) }
    };
    if let Err(why) = modules.into_iter().try_for_each(change) {
        let _ = FAILURE.set(why);
    }
}

/// Returns whether a launch was watched, and its table can be trusted.
pub(super) fn end_kernel() -> bool {
    let Kernel { was_watched, was_overlapped, .. } = kernels::end();
    UNWATCHED_WORK.fetch_add((was_watched && was_overlapped).into(), Relaxed);
    if FAILURE.get().is_some() {
        warn_if_kernels_are_unwatched();
    }
    was_watched && !was_overlapped && is_working()
}
