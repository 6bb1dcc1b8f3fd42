//! Counts hardware events through PAPI's high-level interface, which writes its own files at exit.

#![allow(unsafe_code, reason = "it calls PAPI")]

use kokkoscope_bridge::{Bridge, Fences, Kind, Vendor, c_string, find_library};
use kokkoscope_common::{FrameType, Label, export_tool, functions, warnings};
use std::ffi::{CString, c_char, c_int};

const FILES: [&str; 5] =
    ["libpapi.so", "libpapi.so.7.2", "libpapi.so.7.1", "libpapi.so.7.0", "libpapi.so.6.0"];

functions!(Papi {
    begin = "PAPI_hl_region_begin": extern "C" fn(*const c_char) -> c_int,
    end = "PAPI_hl_region_end": extern "C" fn(*const c_char) -> c_int,
    read = "PAPI_hl_read": extern "C" fn(*const c_char) -> c_int,
});

impl Vendor for Papi {
    const NAME: &str = "papi-connector";
    const ABOUT: &str = "Counts the hardware events of PAPI_EVENTS in each kernel, region, copy and section.";
    const TITLES: [&str; 2] = ["PAPI Connector"; 2];
    const FENCES: Fences = Fences::Always;
    const NESTS_SECTIONS: bool = true;
    type Name = CString;

    fn attach() -> Result<Self, String> {
        let library = find_library("PAPI_hl_region_begin", &FILES, &["PAPI_ROOT", "PAPI_DIR"])
            .ok_or("PAPI 6 or newer (libpapi.so) is not found: set PAPI_ROOT or LD_LIBRARY_PATH")?;
        Self::resolve(library).map_err(|function| format!("this PAPI has no {function}"))
    }

    fn name(&self, kind: Kind, label: Label<'_>) -> CString {
        let name = match kind {
            Kind::Section(id) => format!("{label}:{id}"),
            Kind::Frame(FrameType::Copy) => "kokkosp_deep_copy".into(),
            Kind::Frame(FrameType::Region) => format!("kokkosp_profile_region:{label}"),
            Kind::Frame(kernel) => format!("kokkosp_{}:{label}", kernel.log_name().replace('-', "_")),
        };
        // PAPI puts the name between the quotes of its JSON as it is.
        let quoted = serde_json::Value::from(name).to_string();
        c_string(&quoted[1..quoted.len() - 1])
    }

    fn begin(&self, _: Kind, name: &CString) -> u64 {
        let error = (self.begin)(name.as_ptr());
        if error != 0 {
            let advice =
                "does this machine have the counters of PAPI_EVENTS? PAPI_HL_VERBOSE=1 shows the cause";
            warnings::warn("papi", format_args!("PAPI does not count (error {error}): {advice}"));
        }
        0
    }

    fn end(&self, _: Kind, name: &CString, _: u64) {
        (self.end)(name.as_ptr());
    }

    fn mark(&self, _: Label<'_>, region: Option<&CString>) {
        region.map(|name| (self.read)(name.as_ptr()));
    }
}

export_tool!(Bridge<Papi>: kernels, regions, copies, sections, markers);
