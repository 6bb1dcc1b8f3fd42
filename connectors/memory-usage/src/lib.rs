//! Logs the size of each memory space over time.

#![forbid(unsafe_code)]

use kokkoscope_common::{Allocation, Output, Startup, Tool, export_tool, lock};
use kokkoscope_memory::{Ledger, SpaceLedger, UsageLog};
use std::sync::Mutex;

struct MemoryUsage(Mutex<(Ledger<()>, UsageLog)>);

impl MemoryUsage {
    fn record(&self, event: Allocation<'_>, allocated_bytes: u64, change: impl FnOnce(&mut SpaceLedger<()>)) {
        let (ledger, log) = &mut *lock(&self.0);
        let (now, position) = (log.now(), ledger.position(event.space));
        change(ledger.space(position));
        log.record(now, position, ledger.space(position), event.bytes);
        log.end_event(now, allocated_bytes);
    }
}

impl Tool for MemoryUsage {
    const NAME: &str = "memory-usage";
    const ABOUT: &str = "Logs the size of each memory space over time, to HOST-PID-SPACE.memspace_usage.";

    fn start(startup: &Startup) -> Self {
        Self(Mutex::new((Ledger::default(), UsageLog::new(&startup.output))))
    }

    fn allocate(&self, event: Allocation<'_>) {
        self.record(event, event.bytes, |space| _ = space.allocate(event.address, event.bytes, ()));
    }

    fn deallocate(&self, event: Allocation<'_>) {
        self.record(event, 0, |space| _ = space.free(event.address));
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let (_, log) = &mut *lock(&self.0);
        log.report(out.occasion().partial_log_line(&[]).as_deref());
        Ok(())
    }
}

export_tool!(MemoryUsage: memory);
