//! Writes a timeline that opens in Perfetto, as the run goes.

#![forbid(unsafe_code)]

mod counters;
mod events;
mod fields;
mod file;
mod frames;
mod names;
mod sections;
mod streams;
mod time;
mod track;

use counters::Counters;
use events::Edge;
use file::TraceFile;
use kokkoscope_common::text::printable;
use kokkoscope_common::{
    Allocation, Backend, DeepCopy, DeviceId, Fence, FrameType, Kernel, KernelId, Label, Occasion, Output,
    PerThread, Setting, Startup, ThreadState, Tool, export_tool, lock, warnings,
};
use kokkoscope_gpu::Consumer;
use kokkoscope_memory::SpaceLedger;
use sections::Sections;
use serde_json::{Value, json};
use std::io;
use std::sync::{Arc, Mutex};
use streams::Streams;
use track::{NOT_KEPT, Track};

struct Timeline {
    file: Arc<TraceFile>,
    /// These two live as long as the process, since CUPTI calls back at times of its own.
    threads: &'static PerThread<Thread>,
    streams: &'static Streams,
    sections: Mutex<Sections>,
    counters: Mutex<Counters>,
    interface_version: u64,
}

/// A thread gets its track at its first event.
struct Thread(Option<Track>);

impl ThreadState for Thread {
    fn new(_: usize) -> Self {
        Self(None)
    }

    fn thread_ended(&mut self) {
        self.0.take_if(Track::retire);
    }
}

impl Timeline {
    #[inline(always)]
    fn on_track<R: Default>(&self, work: impl FnOnce(&mut Track) -> R) -> R {
        self.threads
            .with(
                #[inline(always)]
                |thread| work(thread.0.get_or_insert_with(|| Track::new(&self.file))),
            )
            .unwrap_or_default()
    }

    fn on_every_track(&self, mut work: impl FnMut(&mut Track)) {
        self.threads.visit(|thread| thread.0.iter_mut().for_each(&mut work));
    }

    #[inline(always)]
    fn end(&self, id: u64) {
        // An event that interrupts another on its thread has the id 0.
        if id > NOT_KEPT
            && self.threads.with(
                #[inline(always)]
                |thread| thread.0.as_mut().is_some_and(|track| track.end(id)),
            ) == Some(false)
        {
            self.end_on_another_track(id);
        }
    }

    #[cold]
    fn end_on_another_track(&self, id: u64) {
        let mut is_found = false;
        self.on_every_track(|track| is_found = is_found || track.end(id));
        if !is_found {
            warnings::count(warnings::END_WITHOUT_BEGIN);
        }
    }

    #[inline(never)]
    fn device_args(&self, device: DeviceId) -> Box<Value> {
        let timing = if self.wants_fences(device.backend()) { "between fences" } else { "launch only" };
        json!({ "device": device.decode(self.interface_version).to_string(), "timing": timing }).into()
    }

    fn end_scope(&self, kind: FrameType, if_none_is_open: &'static str) {
        if !self.on_track(|track| track.end_scope(kind)) {
            warnings::count(if_none_is_open);
        }
    }

    fn switch_section(&self, id: u32, edge: Edge) {
        self.on_track(|track| {
            let now_ns = track.clock.now_ns();
            lock(&self.sections).switch(id, edge, &mut track.encoder, now_ns);
            track.write_if_due(true, now_ns);
        });
    }

    fn count(&self, allocation: Allocation<'_>, change: impl FnOnce(&mut SpaceLedger<()>)) {
        self.on_track(|track| {
            let now_ns = track.clock.now_ns();
            lock(&self.counters).change(allocation, change, &mut track.encoder, now_ns);
            track.write_if_due(false, now_ns);
        });
    }

    fn open_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.on_every_track(|track| names.extend(track.open_frames().map(|(_, label)| label.name())));
        names
    }
}

impl Tool for Timeline {
    const NAME: &str = "chrome-tracing";
    const ABOUT: &str = "Writes a timeline, HOST-PID-RANK.json, that opens in Perfetto.";
    const SETTINGS: &[Setting] = &[kokkoscope_gpu::GPU_TIMING, kokkoscope_gpu::CUPTI];

    fn start(startup: &Startup) -> Self {
        startup.announce("Chrome Tracing");
        let (file, threads) = (Arc::new(TraceFile::new(&startup.output)), &*Box::leak(Box::default()));
        Self {
            streams: Streams::start(&file, threads),
            file,
            threads,
            sections: Mutex::default(),
            counters: Mutex::default(),
            interface_version: startup.interface_version,
        }
    }

    fn wants_fences(&self, backend: Backend) -> bool {
        self.streams.timer().wants_fences(self.streams, backend)
    }

    #[inline(always)]
    fn begin_kernel(&self, Kernel { kind, label, device, .. }: Kernel<'_>) -> KernelId {
        let args = device.backend().is_asynchronous().then(|| self.device_args(device));
        self.on_track(
            #[inline(always)]
            |track| track.begin(kind, label, args),
        )
        .into()
    }

    #[inline]
    fn end_kernel(&self, _: FrameType, id: KernelId) {
        self.end(id.get());
    }

    fn begin_fence(&self, fence: Fence<'_>) -> KernelId {
        self.on_track(|track| track.begin(FrameType::Fence, fence.label, None)).into()
    }

    fn end_fence(&self, id: KernelId) {
        self.end(id.get());
    }

    fn push_region(&self, label: Label<'_>) {
        self.on_track(|track| track.begin(FrameType::Region, label, None));
    }

    fn pop_region(&self) {
        self.end_scope(FrameType::Region, warnings::POP_WITHOUT_PUSH);
    }

    fn allocate(&self, allocation: Allocation<'_>) {
        self.count(allocation, |space| _ = space.allocate(allocation.address, allocation.bytes, ()));
    }

    fn deallocate(&self, allocation: Allocation<'_>) {
        self.count(allocation, |space| _ = space.free(allocation.address));
    }

    fn begin_copy(&self, copy: DeepCopy<'_>) {
        let name = format!("copy {} to {}", copy.from.label.name(), copy.to.label.name());
        let args = events::copy_args(copy);
        self.on_track(|track| track.begin(FrameType::Copy, Label::new(name.as_bytes()), Some(args.into())));
    }

    fn end_copy(&self) {
        self.end_scope(FrameType::Copy, warnings::END_WITHOUT_BEGIN);
    }

    fn create_section(&self, label: Label<'_>) -> u32 {
        lock(&self.sections).create(&label.name())
    }

    fn start_section(&self, id: u32) {
        self.switch_section(id, Edge::Start);
    }

    fn stop_section(&self, id: u32) {
        self.switch_section(id, Edge::Stop);
    }

    fn destroy_section(&self, id: u32) {
        self.stop_section(id);
        lock(&self.sections).destroy(id);
    }

    fn mark(&self, label: Label<'_>) {
        self.on_track(|track| track.mark(&label.name()));
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        let occasion = out.occasion();
        if let Some(totals) = self.streams.timer().collect(occasion) {
            self.streams.write();
            let (busy, idle) =
                (totals.busy_ns as f64 / 1e9, totals.idle_ns(self.file.clock.read().elapsed_ns) as f64 / 1e9);
            let dropped = totals.dropped_records;
            let summary = format!(
                "Device timing through CUPTI: GPU busy {busy:.6} s, idle {idle:.6} s, {dropped} records dropped"
            );
            self.on_track(|track| track.mark(&summary));
        }
        if occasion.partial_cause().is_none() {
            warnings::warn_of_open_frames(&self.open_names());
            self.on_every_track(Track::end_all);
            let running = lock(&self.sections).running();
            running.into_iter().for_each(|id| self.stop_section(id));
        } else if occasion != Occasion::Snapshot {
            let line = occasion.partial_line(&self.open_names()).unwrap_or_default();
            self.on_track(|track| track.mark(line.trim_end()));
        }
        self.on_every_track(Track::write);
        if let Some(path) = self.file.finish() {
            out.banner(format_args!("KokkosP: Timeline written to {}\n", printable(&path.to_string_lossy())));
        }
        Ok(())
    }
}

export_tool!(Timeline: kernels, regions, memory, copies, fences, sections, markers);
