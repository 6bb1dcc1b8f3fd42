//! What the CUDA driver says about itself and its GPUs, if the program has loaded it.

#![allow(unsafe_code)]

use kokkoscope_common::functions;
use kokkoscope_common::runtime::{Library, is_forked_child};
use std::ffi::c_int;

functions!(Driver {
    get_version = "cuDriverGetVersion": extern "C" fn(&mut c_int) -> c_int,
    get_count = "cuDeviceGetCount": extern "C" fn(&mut c_int) -> c_int,
    get_attribute = "cuDeviceGetAttribute": extern "C" fn(&mut c_int, c_int, u32) -> c_int,
    get_uuid = "cuDeviceGetUuid": extern "C" fn(&mut [u8; 16], u32) -> c_int,
    get_state = "cuDevicePrimaryCtxGetState": extern "C" fn(u32, &mut u32, &mut c_int) -> c_int,
    pub synchronize = "cuCtxSynchronize": extern "C" fn() -> c_int,
});

/// Returns what a call stores through its argument, if the call succeeds.
pub fn query<T: Default>(call: impl FnOnce(&mut T) -> c_int) -> Option<T> {
    let mut value = T::default();
    (call(&mut value) == 0).then_some(value)
}

/// The GPUs on which this process has a context.
pub fn uuids_in_use() -> Vec<String> {
    let driver = Driver::loaded().filter(|_| !is_forked_child());
    driver.iter().flat_map(|driver| driver.gpus_in_use().filter_map(|gpu| driver.uuid(gpu))).collect()
}

impl Driver {
    pub fn loaded() -> Option<Self> {
        Self::resolve(Library::loaded("libcuda.so.1".as_ref())?).ok()
    }

    pub fn version(&self) -> Option<c_int> {
        query(|version| (self.get_version)(version))
    }

    pub fn attribute(&self, gpu: u32, attribute: c_int) -> Option<u32> {
        query(|value| (self.get_attribute)(value, attribute, gpu))?.try_into().ok()
    }

    pub fn gpus_in_use(&self) -> impl Iterator<Item = u32> {
        let is_used = |&gpu: &u32| query(|is_active| (self.get_state)(gpu, &mut 0, is_active)) > Some(0);
        (0..query(|count| (self.get_count)(count)).unwrap_or(0) as u32).filter(is_used)
    }

    /// The GPU's UUID, as `nvidia-smi` and NVML spell it.
    pub fn uuid(&self, gpu: u32) -> Option<String> {
        let hex = format!("{:032x}", u128::from_be_bytes(query(|uuid| (self.get_uuid)(uuid, gpu))?));
        Some(format!("GPU-{}", [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]).join("-")))
    }
}
