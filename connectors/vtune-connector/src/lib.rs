//! Shows kernels as frames in Intel's VTune.

#![forbid(unsafe_code)]

use kokkoscope_bridge::itt::{Domain, Itt};
use kokkoscope_bridge::{Bridge, Fences, Kind, Vendor, domain_name};
use kokkoscope_common::{Label, export_tool};

struct VTune(Itt);

impl Vendor for VTune {
    const NAME: &str = "vtune-connector";
    const ABOUT: &str = "Shows each kernel as a frame domain in VTune.";
    const TITLES: [&str; 2] = ["VTune Analyzer Connector", "VTune Connector"];
    const FENCES: Fences = Fences::Always;
    type Name = Domain;

    fn attach() -> Result<Self, String> {
        let itt = Itt::attach()?;
        itt.mark(c"Kokkos Initialization Complete");
        Ok(Self(itt))
    }

    fn name(&self, kind: Kind, label: Label<'_>) -> Domain {
        self.0.domain(&domain_name(kind, label))
    }

    fn begin(&self, _: Kind, domain: &Domain) -> u64 {
        self.0.begin_frame(domain);
        0
    }

    fn end(&self, _: Kind, domain: &Domain, _: u64) {
        self.0.end_frame(domain);
    }

    fn finish(&self) {
        self.0.mark(c"Kokkos Finalize Complete");
    }
}

export_tool!(Bridge<VTune>: kernels);
