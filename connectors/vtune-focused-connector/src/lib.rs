//! Makes Intel's VTune collect only during kernels, and shows them as frames.

#![forbid(unsafe_code)]

use kokkoscope_bridge::itt::{Domain, Itt};
use kokkoscope_bridge::{Bridge, Fences, Focus, Kind, Vendor, domain_name};
use kokkoscope_common::{Label, export_tool};

struct FocusedVTune {
    itt: Itt,
    focus: Focus,
}

impl Vendor for FocusedVTune {
    const NAME: &str = "vtune-focused-connector";
    const ABOUT: &str = "Has VTune collect only during kernels. Put it behind a filter to choose them.";
    const TITLES: [&str; 2] = ["VTune Analyzer Connector", "VTune Connector"];
    const FENCES: Fences = Fences::Always;
    type Name = Domain;

    fn attach() -> Result<Self, String> {
        let itt = Itt::attach()?;
        itt.pause();
        Ok(Self { itt, focus: Focus::default() })
    }

    fn name(&self, kind: Kind, label: Label<'_>) -> Domain {
        self.itt.domain(&domain_name(kind, label))
    }

    fn begin(&self, _: Kind, domain: &Domain) -> u64 {
        self.focus.enter(|| self.itt.resume());
        self.itt.begin_frame(domain);
        0
    }

    fn end(&self, _: Kind, domain: &Domain, _: u64) {
        self.itt.end_frame(domain);
        self.focus.leave(|| self.itt.pause());
    }

    fn finish(&self) {
        self.itt.detach();
    }
}

export_tool!(Bridge<FocusedVTune>: kernels);
