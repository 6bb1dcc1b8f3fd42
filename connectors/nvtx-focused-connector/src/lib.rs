//! Makes Nsight collect only during kernels, and gives each kernel an NVTX domain.

#![allow(unsafe_code, reason = "it calls the CUDA driver")]

use kokkoscope_bridge::nvtx::{Domain, Nvtx};
use kokkoscope_bridge::{Bridge, Fences, Focus, Kind, Vendor, domain_name};
use kokkoscope_common::runtime::{Library, is_being_captured};
use kokkoscope_common::{Backend, Label, export_tool, functions, process};
use std::ffi::c_int;

// The runtime's `cudaProfilerStart` is often linked statically, and would leave its errors to the program.
functions!(Driver {
    start = "cuProfilerStart": extern "C" fn() -> c_int,
    stop = "cuProfilerStop": extern "C" fn() -> c_int,
});

/// A profiler may use either part without the other.
struct FocusedNsight {
    nvtx: Option<Nvtx>,
    driver: Option<Driver>,
    focus: Focus,
}

impl FocusedNsight {
    /// Starting or stopping the profiler would break the capture of a graph.
    fn usable_driver(&self) -> Option<&Driver> {
        self.driver.as_ref().filter(|_| !is_being_captured(Backend::Cuda))
    }
}

impl Vendor for FocusedNsight {
    const NAME: &str = "nvtx-focused-connector";
    const ABOUT: &str = "Has Nsight collect only during kernels. Put it behind a filter to choose them.";
    const TITLES: [&str; 2] = ["NVTX Analyzer Focused Connector"; 2];
    const FENCES: Fences = Fences::ByDefault(true);
    type Name = Domain;

    fn attach() -> Result<Self, String> {
        let library = Library::first_with("cuProfilerStart", process::loaded_named("libcuda.so"));
        match (Nvtx::attach(), library.and_then(|library| Driver::resolve(library).ok())) {
            (Err(why), None) => Err(why),
            (nvtx, driver) => Ok(Self { nvtx: nvtx.ok(), driver, focus: Focus::default() }),
        }
    }

    fn name(&self, kind: Kind, label: Label<'_>) -> Domain {
        self.nvtx.as_ref().map(|nvtx| nvtx.domain(&domain_name(kind, label))).unwrap_or_default()
    }

    fn begin(&self, _: Kind, domain: &Domain) -> u64 {
        self.focus.enter(|| {
            if let Some(driver) = self.usable_driver() {
                (driver.start)();
            }
        });
        // Users' filters for the C++ tool's ranges have this name in them.
        self.nvtx.as_ref().map_or(0, |nvtx| nvtx.start_in(*domain, c"my range"))
    }

    fn end(&self, _: Kind, domain: &Domain, range: u64) {
        if let Some(nvtx) = &self.nvtx {
            nvtx.end_in(*domain, range);
        }
        self.focus.leave(|| {
            if let Some(driver) = self.usable_driver() {
                (driver.stop)();
            }
        });
    }
}

export_tool!(Bridge<FocusedNsight>: kernels);
