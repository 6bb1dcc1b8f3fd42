//! Prints every Kokkos event as it happens.

#![forbid(unsafe_code)]

mod lines;
mod log;

use kokkoscope_common::frames::Frames;
use kokkoscope_common::{Backend, Event, KernelId, Output, Setting, Startup, Tool, export_tool, lock};
use lines::Lines;
use log::{Log, Style};
use std::sync::{Arc, Mutex};

struct Logger {
    log: Arc<Mutex<Log>>,
    frames: Frames<Lines>,
}

impl Tool for Logger {
    const NAME: &str = "kernel-logger";
    const ABOUT: &str =
        "Prints every event as it happens; the last line before a crash names the running kernel.";
    const SETTINGS: &[Setting] = &[log::FILE, log::FLUSH, log::DECODE, log::STABLE];
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        startup.announce("Kernel Logger");
        let (log, style) = (Arc::new(Mutex::new(Log::open(startup))), Style::from_settings(startup));
        Self { log: Arc::clone(&log), frames: Frames::new(move |_| Lines { log: Arc::clone(&log), style }) }
    }

    /// A device fault must surface before its kernel is logged as completed.
    fn wants_fences(&self, _: Backend) -> bool {
        true
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        self.frames.follow(event)
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let (occasion, is_final) = (out.occasion(), out.occasion().partial_cause().is_none());
        // What is still open did not complete, so its closing stays out of the log.
        lock(&self.log).is_muted = is_final;
        let open = self.frames.report(occasion);
        lock(&self.log).is_muted = false;
        lock(&self.log).flush(&occasion.partial_log_line(&open).unwrap_or_default());
        if is_final {
            out.banner("KokkosP: Kokkos library finalization called.\n");
        }
        Ok(())
    }
}

export_tool!(Logger: kernels, regions, memory, copies, fences, sections, markers, dual_views);
