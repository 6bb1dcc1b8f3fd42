//! Prints every Kokkos event as it happens.

#![forbid(unsafe_code)]

mod log;

use kokkoscope_common::text::printable;
use kokkoscope_common::{
    Address, Allocation, Backend, DeepCopy, DualViewEvent, Fence, FrameType, Kernel, KernelId, Label, Output,
    PerThread, Setting, Startup, ThreadFrames, Tool, export_tool, lock, warnings,
};
use log::{Log, Style};
use std::io;
use std::sync::{Arc, Mutex};

struct Logger {
    log: Mutex<Log>,
    style: Style,
    threads: PerThread<Open>,
}

type Open = ThreadFrames<Arc<str>>;

impl Logger {
    fn event<R: Default>(&self, write: impl FnOnce(&mut Log, &mut Open) -> R) -> R {
        let logged = self.threads.with(|open| {
            let mut log = lock(&self.log);
            let result = write(&mut log, open);
            log.end_event();
            result
        });
        logged.unwrap_or_default()
    }

    fn begin(&self, what: &str, device: &str, label: Label<'_>) -> KernelId {
        self.event(|log, open| {
            let (id, name) = (log.new_id(), log.name(label));
            let counter = self.style.counter(id);
            log.line(format_args!(
                "Executing {what} on device {device} with unique execution identifier {counter}"
            ));
            let regions = open.regions.open().iter().map(|region| &**region);
            let mut indent = 0;
            for region in regions.chain(open.regions.is_too_deep().then_some(warnings::DEEPER_FRAMES)) {
                log.line(format_args!("{:indent$}{region}", ""));
                indent += 2;
            }
            log.line(format_args!("{:indent$}    {name}", ""));
            open.begin_kernel(id, name);
            id.into()
        })
    }

    fn end(&self, what: &str, id: KernelId) {
        let began_elsewhere = self.event(|log, open| {
            log.line(format_args!("Execution of {what} {} is completed.", self.style.counter(id.get())));
            open.end_kernel(id).is_none()
        });
        if began_elsewhere {
            self.threads.visit(|open| _ = open.end_kernel(id));
        }
    }

    fn memory(&self, verb: &str, Allocation { space, label, address, bytes, .. }: Allocation<'_>) {
        let (space, pointer) = (space.name(), self.style.address(address));
        self.event(|log, _| {
            let (space, name) = (printable(&space), log.name(label));
            log.line(format_args!("{verb}<{space}> name: {name} pointer: {pointer} size: {bytes}"));
        });
    }

    fn dual_view(&self, verb: &str, DualViewEvent { label, address, .. }: DualViewEvent<'_>) {
        let side = if matches!(address, Address::Device(_)) { "device" } else { "host" };
        self.event(|log, _| {
            let (name, pointer) = (log.name(label), self.style.address(address));
            log.line(format_args!("{verb}<{side}> name: {name} pointer: {pointer}"));
        });
    }

    fn section(&self, verb: &str, id: u32) {
        self.event(|log, _| {
            let name = log.sections.get(&id).cloned().unwrap_or_else(|| "[unknown]".into());
            log.line(format_args!("{verb} profile section {}: {name}", self.style.counter(id.into())));
        });
    }
}

impl Tool for Logger {
    const NAME: &str = "kernel-logger";
    const ABOUT: &str =
        "Prints every event as it happens; the last line before a crash names the running kernel.";
    const SETTINGS: &[Setting] = &[log::FILE, log::FLUSH, log::DECODE, log::STABLE];

    fn start(startup: &Startup) -> Self {
        startup.announce("Kernel Logger");
        let (log, style) = (Log::open(startup), Style::from_settings(startup));
        Self { log: Mutex::new(log), style, threads: PerThread::default() }
    }

    /// A device fault must surface before its kernel is logged as completed.
    fn wants_fences(&self, _: Backend) -> bool {
        true
    }

    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        self.begin(
            &format!("{} kernel", kernel.kind.log_name()),
            &self.style.device(kernel.device),
            kernel.label,
        )
    }

    fn end_kernel(&self, _: FrameType, id: KernelId) {
        self.end("kernel", id);
    }

    fn begin_fence(&self, fence: Fence<'_>) -> KernelId {
        self.begin("fence", &self.style.fence_device(fence), fence.label)
    }

    fn end_fence(&self, id: KernelId) {
        self.end("fence", id);
    }

    fn push_region(&self, label: Label<'_>) {
        self.event(|log, open| {
            let name = log.name(label);
            log.line(format_args!("Entering profiling region: {name}"));
            open.regions.push(name);
        });
    }

    fn pop_region(&self) {
        self.event(|log, open| {
            let folded = open.regions.is_too_deep().then(|| warnings::DEEPER_FRAMES.into());
            if let Some(name) = open.regions.pop().or(folded) {
                log.line(format_args!("Exiting profiling region: {name}"));
            }
        });
    }

    fn allocate(&self, allocation: Allocation<'_>) {
        self.memory("Allocate", allocation);
    }

    fn deallocate(&self, allocation: Allocation<'_>) {
        self.memory("Deallocate", allocation);
    }

    fn begin_copy(&self, DeepCopy { to, from, bytes, .. }: DeepCopy<'_>) {
        let spaces = format!("{},{}", to.space.name(), from.space.name());
        self.event(|log, _| {
            let (to_name, from_name) = (log.name(to.label), log.name(from.label));
            log.line(format_args!(
                "DeepCopy<{}> DST(name: {to_name} pointer: {}) SRC(name: {from_name} pointer {}) Size: {bytes}",
                printable(&spaces),
                self.style.address(to.address),
                self.style.address(from.address),
            ));
        });
    }

    fn dual_view_modify(&self, side: DualViewEvent<'_>) {
        self.dual_view("DualViewModify", side);
    }

    fn dual_view_sync(&self, side: DualViewEvent<'_>) {
        self.dual_view("DualViewSync", side);
    }

    fn create_section(&self, label: Label<'_>) -> u32 {
        let id = self.event(|log, _| {
            let (id, name) = (log.next_section, log.name(label));
            log.next_section = id.wrapping_add(1);
            log.sections.insert(id, name);
            id
        });
        self.section("Creating", id);
        id
    }

    fn start_section(&self, id: u32) {
        self.section("Starting", id);
    }

    fn stop_section(&self, id: u32) {
        self.section("Stopping", id);
    }

    fn destroy_section(&self, id: u32) {
        self.section("Destroying", id);
        self.event(|log, _| log.sections.remove(&id));
    }

    fn mark(&self, label: Label<'_>) {
        self.event(|log, _| {
            let name = log.name(label);
            log.line(format_args!("Marker: {name}"));
        });
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        let mut names = Vec::new();
        self.threads.visit(|open| {
            names.extend(open.iter().map(|name| name.to_string()));
            if out.occasion().partial_cause().is_none() {
                *open = Open::default();
            }
        });
        let last_line = out.occasion().partial_log_line(&names);
        lock(&self.log).flush(&last_line.unwrap_or_default());
        if out.occasion().partial_cause().is_none() {
            warnings::warn_of_open_frames(&names);
            out.banner("KokkosP: Kokkos library finalization called.\n");
        }
        Ok(())
    }
}

export_tool!(Logger: kernels, regions, memory, copies, fences, sections, markers, dual_views);
