//! Logs every allocation and free, with the regions around them.

#![forbid(unsafe_code)]

mod log;

use kokkoscope_common::{
    Allocation, Label, Occasion, Output, PerThread, RegionStack, Startup, ThreadState, Tool, export_tool,
    lock, warnings,
};
use log::EventLog;
use std::sync::{Arc, Mutex, MutexGuard};

struct MemoryEvents {
    log: Mutex<EventLog>,
    threads: PerThread<Regions>,
}

#[derive(Default)]
struct Regions {
    regions: RegionStack<Arc<str>>,
    /// Left open by threads that have ended. The log closes them at its end.
    abandoned: u64,
}

impl ThreadState for Regions {
    fn new(_: usize) -> Self {
        Self::default()
    }

    fn thread_ended(&mut self) {
        self.abandoned += std::mem::take(&mut self.regions).depth();
    }
}

impl MemoryEvents {
    fn log(&self) -> MutexGuard<'_, EventLog> {
        lock(&self.log)
    }
}

const POP_LINE: &str = " } PopRegion \n";

impl Tool for MemoryEvents {
    const NAME: &str = "memory-events";
    const ABOUT: &str =
        "Logs every allocation and free to HOST-PID.mem_events, and lists what was never freed.";

    fn start(startup: &Startup) -> Self {
        startup.announce("MemoryEvents");
        Self { log: Mutex::new(EventLog::new(&startup.output)), threads: PerThread::default() }
    }

    fn allocate(&self, event: Allocation<'_>) {
        self.log().allocate(event);
    }

    fn deallocate(&self, event: Allocation<'_>) {
        self.log().deallocate(event);
    }

    fn push_region(&self, label: Label<'_>) {
        self.threads.with(|Regions { regions, .. }| {
            let mut log = self.log();
            let name = log.name(label);
            log.region_line(&[" PushRegion ", &name, " {\n"]);
            regions.push(name);
        });
    }

    fn pop_region(&self) {
        self.threads.with(|Regions { regions, .. }| {
            if regions.is_too_deep() | regions.pop().is_some() {
                self.log().region_line(&[POP_LINE]);
            }
        });
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let (mut open, mut missing_pops) = (Vec::new(), 0);
        self.threads.visit(|thread| {
            open.extend(thread.regions.open().iter().map(|name| name.to_string()));
            if out.occasion().partial_cause().is_none() {
                let Regions { regions, abandoned } = std::mem::take(thread);
                missing_pops += regions.depth() + abandoned;
            }
        });
        let mut log = self.log();
        match out.occasion() {
            Occasion::Snapshot => log.flush(),
            Occasion::Signal(_) => log.finish(out.occasion().partial_line(&open).as_deref()),
            _ => {
                warnings::warn_of_open_frames(&open);
                (0..missing_pops).for_each(|_| log.region_line(&[POP_LINE]));
                log.finish(None);
            }
        }
        Ok(())
    }
}

export_tool!(MemoryEvents: memory, regions);
