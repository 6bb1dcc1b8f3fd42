//! The energy counters of the GPUs in use, through NVML.
//!
//! A reading can take milliseconds, so a thread of our own takes them. A counter is of the whole card, and
//! includes any other process that shares it.

#![allow(unsafe_code)]

use super::driver::{Driver, query};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::runtime::{Library, enter, is_forked_child, spawn_without_signals};
use kokkoscope_common::{functions, lock};
use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// A card updates its counter about this often.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// Later pauses are this part of the run so far, so that a day has about 200 readings.
const PAUSE_DIVISOR: u32 = 16;

functions!(Nvml {
    start = "nvmlInit_v2": extern "C" fn() -> c_int,
    find = "nvmlDeviceGetHandleByUUID": unsafe extern "C" fn(*const c_char, &mut usize) -> c_int,
    millijoules = "nvmlDeviceGetTotalEnergyConsumption": unsafe extern "C" fn(usize, &mut u64) -> c_int,
});

#[derive(Clone, Copy)]
pub struct EnergyReading {
    pub ticks: u64,
    pub millijoules: u64,
}

pub struct EnergyMeter {
    libraries: Option<(Driver, Nvml)>,
    /// The handle and the readings of each GPU.
    gpus: BTreeMap<u32, (usize, Vec<EnergyReading>)>,
}

static METER: Mutex<EnergyMeter> = Mutex::new(EnergyMeter { libraries: None, gpus: BTreeMap::new() });

impl EnergyMeter {
    /// Starts the thread that reads. Without NVML there will be no readings.
    pub(crate) fn start() {
        let Ok(library) = Library::open("libnvidia-ml.so.1".as_ref(), libc::RTLD_NOW) else { return };
        let Ok(nvml) = Nvml::resolve(library) else { return };
        let Some(driver) = Driver::loaded() else { return };
        let since = Instant::now();
        if (nvml.start)() != 0 {
            return;
        }
        lock(&METER).libraries = Some((driver, nvml));
        // SAFETY: the library stays loaded. Registered after CUDA's own exit handler, this runs before it.
        unsafe { libc::atexit(stop) };
        let keep_reading = move || {
            while Self::read_now() {
                std::thread::sleep(LEAST_PAUSE.max(since.elapsed() / PAUSE_DIVISOR));
            }
        };
        // Without the thread, only reports take readings.
        _ = spawn_without_signals("kokkoscope-nvml", keep_reading);
    }

    /// The readings of each GPU, up to now.
    pub fn readings() -> BTreeMap<u32, Vec<EnergyReading>> {
        Self::read_now();
        lock(&METER).gpus.iter().map(|(&gpu, (_, readings))| (gpu, readings.clone())).collect()
    }

    /// Returns false if the meter is not running.
    fn read_now() -> bool {
        let Self { libraries: Some((driver, nvml)), gpus } = &mut *lock(&METER) else { return false };
        for gpu in driver.gpus_in_use() {
            let find = || {
                let uuid = CString::new(driver.uuid(gpu)?).ok()?;
                // SAFETY: the name is a C string.
                query(|handle| unsafe { (nvml.find)(uuid.as_ptr(), handle) })
            };
            let (handle, readings) = gpus.entry(gpu).or_insert_with(|| (find().unwrap_or(0), Vec::new()));
            // SAFETY: the handle is NVML's, or null, which it refuses.
            let energy = query(|energy| unsafe { (nvml.millijoules)(*handle, energy) });
            readings.extend(energy.map(|millijoules| EnergyReading { ticks: ticks(), millijoules }));
        }
        true
    }
}

extern "C" fn stop() {
    if !is_forked_child() {
        enter(|| lock(&METER).libraries = None);
    }
}
