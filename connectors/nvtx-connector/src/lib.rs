//! Shows Kokkos events as NVTX ranges, for Nsight Systems and Nsight Compute.

#![forbid(unsafe_code)]

use kokkoscope_bridge::{Bridge, Fences, Kind, Vendor, c_string, nvtx::Nvtx};
use kokkoscope_common::{Label, export_tool};
use std::ffi::CString;

struct Nsight(Nvtx);

impl Vendor for Nsight {
    const NAME: &str = "nvtx-connector";
    const ABOUT: &str = "Shows kernels, regions, sections, fences and markers as NVTX ranges in Nsight.";
    const TITLES: [&str; 2] = ["NVTX Analyzer Connector", "NVTX Connector"];
    const FENCES: Fences = Fences::ByDefault(false);
    type Name = CString;

    fn attach() -> Result<Self, String> {
        Nvtx::attach().map(Self)
    }

    fn name(&self, _: Kind, label: Label<'_>) -> CString {
        c_string(label)
    }

    fn begin(&self, kind: Kind, name: &CString) -> u64 {
        match kind {
            Kind::Section(_) => return self.0.start(name),
            Kind::Frame(_) => self.0.push(name),
        }
        0
    }

    fn end(&self, kind: Kind, _: &CString, range: u64) {
        match kind {
            Kind::Section(_) => self.0.end(range),
            Kind::Frame(_) => self.0.pop(),
        }
    }

    fn mark(&self, label: Label<'_>, _: Option<&CString>) {
        self.0.mark(&c_string(label));
    }

    fn finish(&self) {
        self.0.mark(c"Kokkos::Finalization Complete");
    }
}

export_tool!(Bridge<Nsight>: kernels, regions, fences, sections, markers);
