//! Logs every allocation and free, with the regions around them.

#![forbid(unsafe_code)]

mod log;

use kokkoscope_common::frames::{Ending, Follower, Frame, Frames, Stack};
use kokkoscope_common::{Event, KernelId, Occasion, Output, Startup, Tool, export_tool, lock};
use log::EventLog;
use std::sync::{Arc, Mutex};

struct MemoryEvents {
    log: Arc<Mutex<EventLog>>,
    frames: Frames<RegionLines>,
}

struct RegionLines(Arc<Mutex<EventLog>>);

impl Follower for RegionLines {
    type Name = ();
    type Note = ();

    fn opened(&mut self, _: &mut Frame<()>, begin: Event<'_>, _: &mut Stack<Self>) {
        if let (Event::PushRegion(label), log) = (begin, &mut *lock(&self.0)) {
            let name = log.name(label);
            log.region_line(&[" PushRegion ", &name, " {\n"]);
        }
    }

    fn closed(&mut self, _: Frame<()>, _: Ending, _: &mut Stack<Self>) {
        lock(&self.0).region_line(&[" } PopRegion \n"]);
    }
}

impl Tool for MemoryEvents {
    const NAME: &str = "memory-events";
    const ABOUT: &str =
        "Logs every allocation and free to HOST-PID.mem_events, and lists what was never freed.";
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        let Startup { sequence, interface_version, .. } = startup;
        let banner =
            format!("KokkosP: MemoryEvents loaded (sequence: {sequence}, version: {interface_version})\n");
        startup.output.banner(banner);
        let log = Arc::new(Mutex::new(EventLog::new(&startup.output)));
        Self { log: Arc::clone(&log), frames: Frames::new(move |_| RegionLines(Arc::clone(&log))) }
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        match event {
            Event::Allocate(view) => lock(&self.log).record(view, true),
            Event::Deallocate(view) => lock(&self.log).record(view, false),
            _ => return self.frames.follow(event),
        }
        KernelId::default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let open = self.frames.report(out.occasion());
        match out.occasion() {
            Occasion::Snapshot => lock(&self.log).flush(),
            occasion => lock(&self.log).finish(occasion.partial_line(&open).as_deref()),
        }
        Ok(())
    }
}

export_tool!(MemoryEvents: memory, regions);
