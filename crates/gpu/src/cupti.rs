//! The few functions of CUPTI that we call, loaded at run time.

#![allow(unsafe_code)]

use crate::{locate, records};
use kokkoscope_common::{boundary::Library, functions};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::time::SystemTime;

type Status = c_int;
const HELD_BY_ANOTHER_PROFILER: Status = 39;
const DRIVER_API: u32 = 1;
/// Above every callback id of the driver.
const CALLBACK_IDS: u32 = 2048;
/// CUDA 12 numbers its versions from 18, and CUDA 13 from 130000.
const KNOWN_VERSIONS: std::ops::Range<u32> = 18..140_000;

/// The start of `CUpti_CallbackData`.
#[repr(C)]
pub struct DriverCall {
    /// 0 on entry.
    pub site: u32,
    _pointers: [*const c_void; 5],
    _context_id: u32,
    _correlation_data: *mut u64,
    pub correlation: u32,
}

pub type OnDriverCall = unsafe extern "C" fn(*mut c_void, u32, u32, *const DriverCall);
pub type OnBufferNeeded = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type OnBufferFilled = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

functions!(Cupti {
    get_version = "cuptiGetVersion": extern "C" fn(&mut u32) -> Status,
    get_result_string = "cuptiGetResultString": extern "C" fn(Status, &mut *const c_char) -> Status,
    get_timestamp = "cuptiGetTimestamp": extern "C" fn(&mut u64) -> Status,
    get_callback_name = "cuptiGetCallbackName": extern "C" fn(u32, u32, &mut *const c_char) -> Status,
    subscribe = "cuptiSubscribe": extern "C" fn(&mut *mut c_void, OnDriverCall, *mut c_void) -> Status,
    unsubscribe = "cuptiUnsubscribe": unsafe extern "C" fn(*mut c_void) -> Status,
    enable_callback = "cuptiEnableCallback": unsafe extern "C" fn(u32, *mut c_void, u32, u32) -> Status,
    register_callbacks = "cuptiActivityRegisterCallbacks": extern "C" fn(OnBufferNeeded, OnBufferFilled) -> Status,
    enable = "cuptiActivityEnable": extern "C" fn(u32) -> Status,
    disable = "cuptiActivityDisable": extern "C" fn(u32) -> Status,
    pub flush_all = "cuptiActivityFlushAll": extern "C" fn(forced: u32) -> Status,
    pub next_record = "cuptiActivityGetNextRecord": unsafe extern "C" fn(*mut u8, usize, &mut *const u8) -> Status,
    pub dropped_records = "cuptiActivityGetNumDroppedRecords": unsafe extern "C" fn(*mut c_void, u32, &mut usize) -> Status,
});

/// A function of the CUDA driver, if that is loaded. The caller names its true type.
pub unsafe fn driver_function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: `F` is its type.
    unsafe { Library::loaded(locate::DRIVER.as_ref())?.function(name) }
}

fn usable_majors() -> &'static [u32] {
    let mut version = c_int::MAX;
    // SAFETY: the signature is that of the header.
    let get: Option<extern "C" fn(&mut c_int) -> c_int> = unsafe { driver_function("cuDriverGetVersion") };
    get.map(|get| get(&mut version));
    if version >= 13_000 { &[13, 12] } else { &[12] }
}

impl Cupti {
    /// The error continues the sentence "CUPTI ...".
    pub fn load() -> Result<Self, String> {
        let mut attempts =
            locate::candidates(usable_majors()).into_iter().map(|it| Library::open(&it, libc::RTLD_NOW));
        let first = attempts.next().unwrap_or(Err(String::new()));
        let library = first
            .or_else(|error| attempts.flatten().next().ok_or(error))
            .map_err(|error| format!("was not found ({error}; {} names its file)", locate::CUPTI.name()))?;
        let cupti = Self::resolve(library).map_err(|name| format!("lacks the function {name}"))?;
        let mut version = 0;
        (cupti.get_version)(&mut version);
        if !KNOWN_VERSIONS.contains(&version) {
            return Err(format!("has version {version}, which is not that of CUDA 12 or 13"));
        }
        Ok(cupti)
    }

    /// The text that a CUPTI call stores through its last argument.
    fn text(get: impl FnOnce(&mut *const c_char) -> Status) -> Option<&'static str> {
        let mut text = null();
        // SAFETY: CUPTI's names are static C strings.
        (get(&mut text) == 0 && !text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().ok())?
    }

    fn check(&self, status: Status) -> Result<(), String> {
        let name = || {
            Self::text(|text| (self.get_result_string)(status, text))
                .map_or(format!("error {status}"), str::to_owned)
        };
        match status {
            0 => Ok(()),
            HELD_BY_ANOTHER_PROFILER => Err(format!("is held by another profiler ({})", name())),
            _ => Err(format!("refused ({})", name())),
        }
    }

    /// Turns on a callback for each driver call that gives the GPU work, and that work's records.
    /// Subscribing comes first: it fails if another profiler is there, whose records we would take.
    pub fn start(
        &self,
        on_call: OnDriverCall,
        needed: OnBufferNeeded,
        filled: OnBufferFilled,
    ) -> Result<(), String> {
        let mut subscriber = null_mut();
        self.check((self.subscribe)(&mut subscriber, on_call, null_mut()))?;
        let gives_work = |id: &u32| {
            let name = Self::text(|text| (self.get_callback_name)(DRIVER_API, *id, text)).unwrap_or_default();
            ["cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"].iter().any(|start| name.starts_with(start))
        };
        for id in (1..CALLBACK_IDS).filter(gives_work) {
            // SAFETY: the subscriber is live. Work whose call is not seen gets a row of its own.
            unsafe { (self.enable_callback)(1, subscriber, DRIVER_API, id) };
        }
        let registered = self.check((self.register_callbacks)(needed, filled));
        registered
            .and_then(|()| records::KINDS.iter().try_for_each(|&kind| self.check((self.enable)(kind))))
            .inspect_err(|_| {
                records::KINDS.iter().for_each(|&kind| _ = (self.disable)(kind));
                // SAFETY: the subscriber is live.
                unsafe { (self.unsubscribe)(subscriber) };
            })
    }

    /// What to add to CUPTI's times for nanoseconds since 1970.
    pub fn clock_offset_ns(&self) -> u64 {
        let unix_ns = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let attempt = |_| {
            let (before, mut theirs) = (unix_ns(), 0);
            (self.get_timestamp)(&mut theirs);
            let width = unix_ns().saturating_sub(before);
            (width, (before + width / 2).wrapping_sub(theirs))
        };
        (0..5).map(attempt).min().map_or(0, |(_, offset)| offset)
    }
}
