//! Shows Kokkos events as ROCTx ranges, for AMD's profilers.

#![allow(unsafe_code, reason = "it calls ROCTx")]

use kokkoscope_bridge::{Bridge, Fences, Kind, Vendor, c_string, find_library};
use kokkoscope_common::{FrameType, Label, export_tool, functions};
use std::ffi::{CString, c_char, c_int};

const FILES: [&str; 3] = ["libroctx64.so.4", "libroctx64.so", "librocprofiler-sdk-roctx.so"];

functions!(Roctx {
    mark = "roctxMarkA": extern "C" fn(*const c_char),
    push = "roctxRangePushA": extern "C" fn(*const c_char) -> c_int,
    pop = "roctxRangePop": extern "C" fn() -> c_int,
    start = "roctxRangeStartA": extern "C" fn(*const c_char) -> u64,
    stop = "roctxRangeStop": extern "C" fn(u64),
});

fn is_pushed(kind: Kind) -> bool {
    !matches!(kind, Kind::Section(_) | Kind::Frame(FrameType::Fence))
}

impl Vendor for Roctx {
    const NAME: &str = "roctx-connector";
    const ABOUT: &str = "Shows kernels, regions, sections, fences and markers as ROCTx ranges in rocprof.";
    const TITLES: [&str; 2] = ["ROC Tracer Connector"; 2];
    const FENCES: Fences = Fences::ByDefault(false);
    type Name = CString;

    fn attach() -> Result<Self, String> {
        let library = find_library("roctxRangePushA", &FILES, &["ROCM_PATH"])
            .ok_or("ROCTx (libroctx64.so) is not found: set ROCM_PATH or LD_LIBRARY_PATH")?;
        let roctx = Self::resolve(library).map_err(|function| format!("this ROCTx has no {function}"))?;
        (roctx.mark)(c"Kokkos::Initialization Complete".as_ptr());
        Ok(roctx)
    }

    fn name(&self, _: Kind, label: Label<'_>) -> CString {
        c_string(label)
    }

    fn begin(&self, kind: Kind, name: &CString) -> u64 {
        if is_pushed(kind) { (self.push)(name.as_ptr()) as u64 } else { (self.start)(name.as_ptr()) }
    }

    fn end(&self, kind: Kind, _: &CString, range: u64) {
        if is_pushed(kind) { _ = (self.pop)() } else { (self.stop)(range) }
    }

    fn mark(&self, label: Label<'_>, _: Option<&CString>) {
        (self.mark)(c_string(label).as_ptr());
    }

    fn finish(&self) {
        (self.mark)(c"Kokkos::Finalization Complete".as_ptr());
    }
}

export_tool!(Bridge<Roctx>: kernels, regions, fences, sections, markers);
