//! The few functions of CUPTI that we call, loaded at run time.

#![allow(unsafe_code)]

use super::driver::Driver;
use super::{locate, records};
use kokkoscope_common::{functions, runtime::Library};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::time::SystemTime;

pub type Status = c_int;
const HELD_BY_ANOTHER_PROFILER: Status = 39;
const DRIVER_API: u32 = 1;
/// The domain of CUPTI's callbacks about itself, and its callback for an error that ends its work.
pub const STATE: u32 = 6;
const FATAL_ERROR: u32 = 1;
/// This is above every callback id of the driver.
const CALLBACK_IDS: u32 = 2048;
/// CUDA 12 numbers its versions from 18, and CUDA 13 from 130000.
const KNOWN_VERSIONS: std::ops::Range<u32> = 18..140_000;
/// The version of CUDA 12.6. Before it, detaching can crash a program that uses graphs.
const FIRST_VERSION_TO_DETACH: u32 = 24;

/// What a function of the driver does.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Launch,
    Copy,
    Allocation,
    /// A wait for all work of a context.
    Synchronize,
    BeginCapture,
    EndCapture,
    MakeGraph,
    LaunchGraph,
    DestroyGraph,
}

/// The role of a driver function, by the start of its name.
const ROLES: [(&str, Role); 15] = [
    ("cuLaunchKernel", Role::Launch),
    ("cuLaunchCooperative", Role::Launch),
    ("cuLaunchGrid", Role::Launch),
    ("cuGraphInstantiate", Role::MakeGraph),
    ("cuGraphLaunch", Role::LaunchGraph),
    ("cuGraphExecDestroy", Role::DestroyGraph),
    ("cuMemcpy", Role::Copy),
    ("cuMemset", Role::Copy),
    ("cuMemAlloc", Role::Allocation),
    ("cuMemFree", Role::Allocation),
    ("cuMemHostAlloc", Role::Allocation),
    ("cuMemHostRegister", Role::Allocation),
    ("cuCtxSynchronize", Role::Synchronize),
    ("cuStreamBeginCapture", Role::BeginCapture),
    ("cuStreamEndCapture", Role::EndCapture),
];

/// The start of `CUpti_CallbackData`.
#[repr(C)]
pub struct DriverCall {
    /// CUPTI's `callbackSite`, which is 0 at the entry of the call.
    entry_or_exit: u32,
    _name: *const c_void,
    /// Points to the call's first argument.
    pub arguments: *const usize,
    /// Points to what the call has returned, on exit.
    pub result: *const c_int,
    _symbol_and_context: [*const c_void; 2],
    _context_id: u32,
    _correlation_data: *mut u64,
    pub correlation: u32,
}

/// The start of `CUpti_StateData`.
#[repr(C)]
pub struct FatalError {
    pub status: Status,
}

/// Takes the domain, the callback's id, and a `DriverCall` or a `FatalError`.
pub type OnCallback = unsafe extern "C" fn(*mut c_void, u32, u32, *const c_void);
pub type OnBufferNeeded = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type OnBufferFilled = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

functions!(Cupti {
    get_version = "cuptiGetVersion": extern "C" fn(&mut u32) -> Status,
    get_result_string = "cuptiGetResultString": extern "C" fn(Status, &mut *const c_char) -> Status,
    get_timestamp = "cuptiGetTimestamp": extern "C" fn(&mut u64) -> Status,
    get_callback_name = "cuptiGetCallbackName": extern "C" fn(u32, u32, &mut *const c_char) -> Status,
    subscribe = "cuptiSubscribe": extern "C" fn(&mut *mut c_void, OnCallback, *mut c_void) -> Status,
    unsubscribe = "cuptiUnsubscribe": unsafe extern "C" fn(*mut c_void) -> Status,
    enable_callback = "cuptiEnableCallback": unsafe extern "C" fn(u32, *mut c_void, u32, u32) -> Status,
    register_callbacks = "cuptiActivityRegisterCallbacks": extern "C" fn(OnBufferNeeded, OnBufferFilled) -> Status,
    enable = "cuptiActivityEnable": extern "C" fn(u32) -> Status,
    disable = "cuptiActivityDisable": extern "C" fn(u32) -> Status,
    pub finalize = "cuptiFinalize": extern "C" fn() -> Status,
    pub flush_all = "cuptiActivityFlushAll": extern "C" fn(forced: u32) -> Status,
    pub next_record = "cuptiActivityGetNextRecord": unsafe extern "C" fn(*mut u8, usize, &mut *const u8) -> Status,
    pub dropped_records = "cuptiActivityGetNumDroppedRecords": unsafe extern "C" fn(*mut c_void, u32, &mut usize) -> Status,
});

impl DriverCall {
    #[inline]
    pub fn is_entry(&self) -> bool {
        self.entry_or_exit == 0
    }
}

fn usable_majors() -> &'static [u32] {
    let version = Driver::loaded().and_then(|driver| driver.version());
    if version.is_none_or(|version| version >= 13_000) { &[13, 12] } else { &[12] }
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
        let version = cupti.version();
        if !KNOWN_VERSIONS.contains(&version) {
            return Err(format!("has version {version}, which is not that of CUDA 12 or 13"));
        }
        Ok(cupti)
    }

    fn version(&self) -> u32 {
        let mut version = 0;
        (self.get_version)(&mut version);
        version
    }

    pub fn can_detach(&self) -> bool {
        self.version() >= FIRST_VERSION_TO_DETACH
    }

    /// The text that a CUPTI call stores through its last argument.
    fn text(get: impl FnOnce(&mut *const c_char) -> Status) -> Option<&'static str> {
        let mut text = null();
        // SAFETY: CUPTI's names are static C strings.
        (get(&mut text) == 0 && !text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().ok())?
    }

    pub fn name_of(&self, status: Status) -> String {
        Self::text(|text| (self.get_result_string)(status, text))
            .map_or(format!("error {status}"), str::to_owned)
    }

    fn check(&self, status: Status) -> Result<(), String> {
        match status {
            0 => Ok(()),
            HELD_BY_ANOTHER_PROFILER => {
                Err(format!("is held by another profiler ({})", self.name_of(status)))
            }
            _ => Err(format!("refused ({})", self.name_of(status))),
        }
    }

    /// The role of each driver function, by its callback id.
    pub fn roles(&self) -> Vec<Option<Role>> {
        let role = |id| {
            let name = Self::text(|text| (self.get_callback_name)(DRIVER_API, id, text))?;
            ROLES.iter().find(|(start, _)| name.starts_with(start)).map(|it| it.1)
        };
        (0..CALLBACK_IDS).map(role).collect()
    }

    /// Turns on a callback for each driver call that has a role, and undoes all unless `then` succeeds.
    /// Subscribing comes first: it fails if another profiler is there, whose records we would take.
    pub fn attach(
        &self,
        roles: &[Option<Role>],
        on_callback: OnCallback,
        needed: OnBufferNeeded,
        filled: OnBufferFilled,
        then: impl FnOnce() -> Result<(), String>,
    ) -> Result<(), String> {
        let mut subscriber = null_mut();
        self.check((self.subscribe)(&mut subscriber, on_callback, null_mut()))?;
        let mut calls: Vec<_> = (0..).zip(roles).filter_map(|(id, role)| Some((id, (*role)?))).collect();
        // Other threads go on meanwhile, and no end may be missed whose beginning was seen.
        calls.sort_by_key(|(_, role)| !matches!(role, Role::EndCapture | Role::DestroyGraph));
        for (domain, id) in calls.into_iter().map(|(id, _)| (DRIVER_API, id)).chain([(STATE, FATAL_ERROR)]) {
            // SAFETY: the subscriber is live. Work whose call is not seen gets a row of its own.
            unsafe { (self.enable_callback)(1, subscriber, domain, id) };
        }
        self.check((self.register_callbacks)(needed, filled)).and_then(|()| then()).inspect_err(|_| {
            self.stop_records();
            // SAFETY: the subscriber is live.
            unsafe { (self.unsubscribe)(subscriber) };
        })
    }

    pub fn start_records(&self) -> Result<(), String> {
        records::KINDS.iter().try_for_each(|&kind| self.check((self.enable)(kind)))
    }

    /// Work that has been launched still gets its records.
    pub fn stop_records(&self) {
        for kind in records::KINDS {
            (self.disable)(kind);
        }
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
