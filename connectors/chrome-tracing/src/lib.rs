//! Writes a timeline that opens in Perfetto, as the run goes.

#![forbid(unsafe_code)]

mod counters;
mod events;
mod file;
mod streams;
mod time;
mod track;

use counters::Counters;
use events::Subject;
use file::TraceFile;
use kokkoscope_common::frames::Frames;
use kokkoscope_common::settings::of_command::GPU_TIMING;
use kokkoscope_common::text::printable;
use kokkoscope_common::{Backend, DeviceId, Event, KernelId, Label, Output, Sections, Setting, Startup};
use kokkoscope_common::{Tool, export_tool, lock};
use kokkoscope_gpu::{Consumer, Coverage};
use kokkoscope_profile::units::seconds;
use serde_json::json;
use std::sync::{Arc, Mutex};
use streams::Streams;
use track::Track;

struct Timeline {
    file: Arc<TraceFile>,
    /// The frames and the streams live as long as the process, since CUPTI calls back at times of its own.
    frames: &'static Frames<Track>,
    streams: &'static Streams,
    /// Each section has the time of its last start or stop, since the next may come from a thread whose clock is
    /// behind.
    sections: Mutex<Sections<(Subject, u64)>>,
    counters: Mutex<Counters>,
    interface_version: u64,
}

impl Timeline {
    #[inline(never)]
    fn describe_next_kernel(&self, device: DeviceId) {
        let timing = if self.wants_fences(device.backend()) { "between fences" } else { "launch only" };
        let args = json!({ "device": device.decode(self.interface_version).to_string(), "timing": timing });
        self.frames.with(|track, _| track.next_args = Some(args));
    }

    /// Sections start and stop in any order and on any thread, so each is a span on a track of its own.
    fn section(&self, event: Event<'_>) -> Option<KernelId> {
        self.frames.with(|track, stack| {
            let now_ns = track.clock.now_ns();
            let make = |label: Label<'_>| (Subject::new(&label.name(), "section"), 0);
            let id = lock(&self.sections).follow(event, make, |id, (subject, last_ns), starts| {
                *last_ns = now_ns.max(*last_ns + 1);
                track.encoder.span_edge(subject, starts, id.into(), *last_ns);
            });
            track.write_if_due(true, now_ns, stack, None);
            id
        })
    }

    fn count_memory(&self, event: Event<'_>) {
        self.frames.with(|track, stack| {
            let now_ns = track.clock.now_ns();
            lock(&self.counters).follow(event, &mut track.encoder, now_ns);
            track.write_if_due(false, now_ns, stack, None);
        });
    }

    fn mark(&self, name: &str) {
        self.frames.with(|track, stack| track.mark(name, stack));
    }
}

impl Tool for Timeline {
    const NAME: &str = "chrome-tracing";
    const ABOUT: &str = "Writes a timeline, HOST-PID-RANK.json, that opens in Perfetto.";
    const SETTINGS: &[Setting] = &[GPU_TIMING, kokkoscope_gpu::CUPTI];
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        startup.announce("Chrome Tracing");
        let (file, (sections, counters)) = (Arc::new(TraceFile::new(&startup.output)), Default::default());
        let (shared, interface_version) = (Arc::clone(&file), startup.interface_version);
        let frames = &*Box::leak(Box::new(Frames::new(move |_| Track::new(&shared))));
        Self { streams: Streams::start(&file, frames), file, frames, sections, counters, interface_version }
    }

    fn wants_fences(&self, backend: Backend) -> bool {
        self.streams.timer().wants_fences(self.streams, backend)
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        if let Event::BeginFence(fence) = event {
            self.streams.timer().fence_begins(fence.device, || false);
        }
        match event {
            Event::BeginKernel(it) if it.device.backend().is_asynchronous() => {
                self.describe_next_kernel(it.device)
            }
            Event::Mark(label) => self.mark(&label.name()),
            Event::Allocate(_) | Event::Deallocate(_) => self.count_memory(event),
            _ if event.group() == "sections" => return self.section(event).unwrap_or_default(),
            _ => {}
        }
        self.frames.follow(event)
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let occasion = out.occasion();
        if let Some(totals) = self.streams.timer().collect(occasion) {
            self.streams.write();
            let idle_ns = totals.idle_ns(self.file.clock.read().elapsed_ns);
            let (busy, idle, dropped) = (seconds(totals.busy_ns), seconds(idle_ns), totals.dropped_records);
            let what = match totals.coverage {
                Coverage::Whole => format!("GPU busy {busy:.6} s, idle {idle:.6} s"),
                Coverage::Windows => "only the work in sampled windows is shown".into(),
                Coverage::Broken => "it failed, and later work is missing".into(),
            };
            self.mark(&format!("Device timing through CUPTI: {what}, {dropped} records dropped"));
        }
        if let Some(line) = occasion.partial_log_line(&self.frames.report(occasion)) {
            self.mark(line.trim_end());
        }
        if occasion.partial_cause().is_none() {
            let running: Vec<_> = lock(&self.sections).running().map(|(id, _)| id).collect();
            for id in running {
                self.event(Event::StopSection(id));
            }
        }
        self.frames.visit(|track, stack| track.write(stack, None));
        if let Some(path) = self.file.finish() {
            out.banner(format_args!("KokkosP: Timeline written to {}\n", printable(&path.to_string_lossy())));
        }
        Ok(())
    }
}

export_tool!(Timeline: kernels, regions, memory, copies, fences, sections, markers);
