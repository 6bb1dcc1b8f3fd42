//! Logs the size of each memory space over time.

#![forbid(unsafe_code)]

use kokkoscope_common::{Event, KernelId, Output, Startup, Tool, export_tool, lock, process};
use kokkoscope_memory::{Ledger, UsageLog};
use std::sync::{LazyLock, Mutex};

/// The memory events connector writes the same files. At the first event, all of a chain are loaded.
static IS_LEFT_TO_MEMORY_EVENTS: LazyLock<bool> =
    LazyLock::new(|| process::has_loaded_tool("kp_memory_events.so"));

struct MemoryUsage(Mutex<(Ledger<()>, UsageLog)>);

impl Tool for MemoryUsage {
    const NAME: &str = "memory-usage";
    const ABOUT: &str = "Logs the size of each memory space over time, to HOST-PID-SPACE.memspace_usage.";
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        Self(Mutex::new((Ledger::default(), UsageLog::new(&startup.output))))
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        let (ledger, log) = &mut *lock(&self.0);
        if !*IS_LEFT_TO_MEMORY_EVENTS && let Some((space, bytes)) = ledger.follow(event) {
            let now = log.now();
            log.record(now, space, bytes);
            log.end_event(now, if let Event::Allocate(_) = event { bytes } else { 0 }, None);
        }
        KernelId::default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        lock(&self.0).1.report(out.occasion().partial_log_line(&[]).as_deref());
        Ok(())
    }
}

export_tool!(MemoryUsage: memory);
