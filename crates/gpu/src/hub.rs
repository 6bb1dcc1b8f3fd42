//! Shares CUPTI, which serves one client in a process, among all our libraries.
//!
//! Each library exports a hub, and all use that of the first one loaded. They are separate builds
//! of Rust, so the hub speaks C, and its symbol carries the version of these types.

#![allow(unsafe_code)]

use crate::cupti::{Cupti, DriverCall, driver_function};
use crate::{Operation, records};
use kokkoscope_common::boundary::enter;
use kokkoscope_common::process;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

const BUFFER_BYTES: usize = 1 << 20;
const MAX_CLIENTS: usize = 8;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    /// Only buffers whose work has finished.
    Finished,
    /// All buffers. Unfinished work counts as dropped.
    Forced,
    /// All buffers, once the GPU has finished.
    AfterWaiting,
}

/// Its name is null or a C string.
pub type RawOperation = Operation<*const c_char>;

/// How the hub reaches a library.
#[repr(C)]
pub struct Client {
    /// The first argument of both functions.
    pub consumer: usize,
    /// Takes the correlation id.
    pub launching: unsafe extern "C" fn(usize, u32),
    /// Takes operations, their count, and the count of dropped ones.
    pub completed: unsafe extern "C" fn(usize, *const RawOperation, usize, u64),
}

#[repr(C)]
pub struct Hub {
    /// Null, or why there is no device timing.
    subscribe: extern "C" fn(&'static Client) -> *const c_char,
    pub flush: extern "C" fn(Flush),
    /// True for the first to ask, who then tells the user of a failure.
    pub claim_notice: extern "C" fn() -> bool,
}

static OWN_HUB: Hub = Hub { subscribe, flush, claim_notice };

#[unsafe(no_mangle)]
extern "C" fn kokkoscope_gpu_hub_v1() -> &'static Hub {
    &OWN_HUB
}

impl Hub {
    pub fn of_process() -> &'static Self {
        // SAFETY: the symbol's name fixes its type.
        unsafe { process::first_exported("kokkoscope_gpu_hub_v1") }.unwrap_or(&OWN_HUB)
    }

    /// The error continues the sentence "CUPTI ...".
    pub fn add(&self, client: Client) -> Result<(), String> {
        match (self.subscribe)(Box::leak(Box::new(client))) {
            error if error.is_null() => Ok(()),
            // SAFETY: the hub keeps its error for good.
            error => Err(unsafe { CStr::from_ptr(error) }.to_string_lossy().into_owned()),
        }
    }
}

static CUPTI: OnceLock<Cupti> = OnceLock::new();
static CLIENTS: [OnceLock<&Client>; MAX_CLIENTS] = [const { OnceLock::new() }; MAX_CLIENTS];
static CLOCK_OFFSET_NS: AtomicU64 = AtomicU64::new(0);
/// The process that may call CUPTI: not a forked child, and none once CUDA is shutting down.
static LIVE_IN_PROCESS: AtomicU64 = AtomicU64::new(0);

fn clients() -> impl Iterator<Item = &'static Client> {
    CLIENTS.iter().map_while(|client| client.get().copied())
}

extern "C" fn subscribe(client: &'static Client) -> *const c_char {
    static STARTED: OnceLock<Result<(), CString>> = OnceLock::new();
    match STARTED.get_or_init(|| start().map_err(|error| CString::new(error).unwrap_or_default())) {
        Err(error) => error.as_ptr(),
        Ok(()) if CLIENTS.iter().any(|slot| slot.set(client).is_ok()) => null(),
        Ok(()) => c"already serves 8 tools".as_ptr(),
    }
}

fn start() -> Result<(), String> {
    let loaded = Cupti::load()?;
    let cupti = CUPTI.get_or_init(|| loaded);
    cupti.start(on_driver_call, on_buffer_needed, on_buffer_filled)?;
    CLOCK_OFFSET_NS.store(cupti.clock_offset_ns(), Relaxed);
    LIVE_IN_PROCESS.store(std::process::id().into(), Relaxed);
    // SAFETY: the library stays loaded. Registered after CUDA's own exit handler, this runs before it.
    unsafe { libc::atexit(before_cuda_shuts_down) };
    Ok(())
}

extern "C" fn before_cuda_shuts_down() {
    enter(|| flush(Flush::Forced));
    LIVE_IN_PROCESS.store(0, Relaxed);
}

extern "C" fn flush(how: Flush) {
    let Some(cupti) = CUPTI.get().filter(|_| LIVE_IN_PROCESS.load(Relaxed) == u64::from(std::process::id()))
    else {
        return;
    };
    if how == Flush::AfterWaiting {
        // SAFETY: the signature is that of the header.
        unsafe { driver_function::<extern "C" fn() -> c_int>("cuCtxSynchronize") }.map(|wait| wait());
    }
    (cupti.flush_all)((how != Flush::Finished).into());
}

extern "C" fn claim_notice() -> bool {
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    !CLAIMED.swap(true, Relaxed)
}

unsafe extern "C" fn on_driver_call(_: *mut c_void, _domain: u32, _id: u32, call: *const DriverCall) {
    // SAFETY: only driver callbacks are on, and each client comes with its own consumer.
    unsafe {
        if (*call).site == 0 {
            clients().for_each(|client| (client.launching)(client.consumer, (*call).correlation));
        }
    }
}

unsafe extern "C" fn on_buffer_needed(buffer: *mut *mut u8, size: *mut usize, max_records: *mut usize) {
    // SAFETY: CUPTI passes three places to write. Given null, it drops records and counts them.
    enter(|| unsafe {
        (*buffer, *size, *max_records) = (libc::malloc(BUFFER_BYTES).cast(), BUFFER_BYTES, 0)
    });
}

unsafe extern "C" fn on_buffer_filled(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    _size: usize,
    used: usize,
) {
    let Some(cupti) = CUPTI.get() else { return };
    let (mut operations, mut record, mut dropped) = (Vec::new(), null(), 0);
    let offset = CLOCK_OFFSET_NS.load(Relaxed);
    // SAFETY: the buffer is one from `on_buffer_needed`, with `used` bytes of records.
    enter(|| unsafe {
        (cupti.dropped_records)(context, stream, &mut dropped);
        while used > 0 && (cupti.next_record)(buffer, used, &mut record) == 0 {
            match records::decode(record) {
                Some(it) if it.start_unix_ns == 0 || it.end_unix_ns < it.start_unix_ns => dropped += 1,
                Some(it) => {
                    let [start_unix_ns, end_unix_ns] =
                        [it.start_unix_ns, it.end_unix_ns].map(|ns| ns.wrapping_add(offset));
                    operations.push(Operation { start_unix_ns, end_unix_ns, ..it });
                }
                None => {}
            }
        }
        clients().for_each(|client| {
            (client.completed)(client.consumer, operations.as_ptr(), operations.len(), dropped as u64)
        });
        libc::free(buffer.cast());
    });
}
