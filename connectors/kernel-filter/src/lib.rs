//! A selector that admits the kernels whose label matches a pattern.

#![forbid(unsafe_code)]

mod patterns;

use kokkoscope_common::text::printable;
use kokkoscope_common::{
    FrameType, Label, LabelMap, Output, PerThread, Setting, Startup, ThreadState, Tool, warnings,
};
use kokkoscope_loader::{Selector, export_loader};
use patterns::Patterns;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const FILE: Setting = Setting::new(
    "KOKKOSP_KERNEL_FILTER",
    "a file name",
    "Regular expressions, one a line. A kernel passes if one matches its whole label (default: all pass).",
);

struct Filter {
    /// `None` lets every kernel pass.
    patterns: Option<Patterns>,
    verdicts: PerThread<Verdicts>,
    has_admitted: AtomicBool,
    has_rejected: AtomicBool,
}

struct Verdicts(LabelMap<bool>);

impl ThreadState for Verdicts {
    fn new(_: usize) -> Self {
        Self(LabelMap::default())
    }
}

fn read_patterns(out: &Output) -> Result<Patterns, String> {
    let path = FILE.raw().ok_or_else(|| format!("{} names no file of patterns", FILE.name()))?;
    let patterns = Patterns::read(Path::new(&path))?;
    let name = path.to_string_lossy();
    out.banner(format_args!("KokkosP: Filter File: {} (patterns: {})\n", printable(&name), patterns.count()));
    Ok(patterns)
}

impl Tool for Filter {
    const NAME: &str = "kernel-filter";
    const ABOUT: &str = "Passes only the kernels that match a pattern to the tools that follow it.";
    const SETTINGS: &[Setting] = &[FILE];
    const LOADS_OTHER_TOOLS: bool = true;
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        let patterns = read_patterns(&startup.output)
            .inspect_err(|problem| warnings::once(format!("{problem}; every kernel passes")));
        let state = if patterns.is_ok() { "enabled" } else { "disabled" };
        startup.output.banner(format_args!("KokkosP: Kernel Filtering is {state}\n"));
        let (verdicts, has_admitted, has_rejected) = Default::default();
        Self { patterns: patterns.ok(), verdicts, has_admitted, has_rejected }
    }

    fn report(&self, _: &Output) -> io::Result<()> {
        if self.has_rejected.load(Relaxed) && !self.has_admitted.load(Relaxed) {
            warnings::once("no kernel matched: a pattern must match the whole label, as in .*dot.*");
        }
        Ok(())
    }
}

impl Selector for Filter {
    const KIND: &std::ffi::CStr = c"filter";

    #[inline(always)]
    fn admits(&self, _: FrameType, label: Label<'_>) -> bool {
        let Some(patterns) = &self.patterns else { return true };
        let decide = |label: Label<'_>| {
            let admitted = patterns.match_any(label.bytes()) || patterns.match_any(label.name().as_bytes());
            if admitted { &self.has_admitted } else { &self.has_rejected }.store(true, Relaxed);
            admitted
        };
        self.verdicts.with(|verdicts| *verdicts.0.get(label, decide)).unwrap_or(true)
    }
}

export_loader!(selector: Filter);
