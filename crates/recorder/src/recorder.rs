//! The state that events change, and the profile that it makes.

use crate::device::{DeviceTimes, Launch};
use crate::memory::Memory;
use crate::metrics;
use crate::sections::SectionTimes;
use crate::snapshot::Joiner;
use crate::tally::Scale;
use crate::thread::Thread;
use crate::tree::MAX_ROWS;
use kokkoscope_common::boundary::table_limit;
use kokkoscope_common::clock::{Clock, ticks};
use kokkoscope_common::frames::Frames;
use kokkoscope_common::text::decode;
use kokkoscope_common::{
    Backend, Event, KernelId, Label, Launcher, Occasion, Setting, lock, process, warnings,
};
use kokkoscope_gpu::{Consumer, DeviceTimer, Operation};
use kokkoscope_mpi::CallTimer;
use kokkoscope_profile::{DeviceUse, Partial, Peak, Profile, RankSet, Run, Stats, Timing};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const JOB: Setting =
    Setting::new("KOKKOSCOPE_JOB", "a name", "Goes into the profile, to tell runs in one folder apart.");

pub struct Recorder {
    clock: Clock,
    run: Run,
    pub frames: Frames<Thread>,
    /// One lock for all threads: a peak is exact only if allocations have one order.
    memory: Mutex<Memory>,
    sections: Mutex<SectionTimes>,
    metadata: Mutex<BTreeMap<String, String>>,
    has_fenced: AtomicBool,
    device_timer: DeviceTimer<Launch>,
    device_times: Mutex<DeviceTimes>,
}

fn thread_id() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl Recorder {
    /// It `unwinds` each row, to say where it was called.
    pub fn start(launcher: Option<&Launcher>, unwinds: bool) -> Self {
        let clock = Clock::start();
        let own_job = JOB.raw().map(|name| name.to_string_lossy().into_owned());
        let job: Vec<_> =
            own_job.into_iter().chain(launcher.and_then(|launcher| launcher.job.clone())).collect();
        let run = Run {
            job: (!job.is_empty()).then(|| job.join("/")),
            program: std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned(),
            host: process::host_name(),
            pid: std::process::id(),
            ranks: RankSet::one(launcher.map_or(0, |launcher| launcher.rank)),
            size: launcher.and_then(|launcher| launcher.size),
            start_unix_ns: clock.start_unix_ns,
            end_unix_ns: 0,
        };
        let starter = thread_id();
        let frames =
            Frames::new(move |index| Thread::new(index, clock.start_ticks, unwinds, thread_id() == starter));
        let device_timer = DeviceTimer::from_settings();
        let (memory, sections, metadata, has_fenced, device_times) = Default::default();
        Self { clock, run, frames, memory, sections, metadata, has_fenced, device_timer, device_times }
    }

    #[inline]
    pub fn wants_fences(&'static self, backend: Backend) -> bool {
        let wants = self.device_timer.wants_fences(self, backend);
        if wants {
            self.has_fenced.store(true, Relaxed);
        }
        wants
    }

    #[inline(always)]
    pub fn event(&self, event: Event<'_>) -> KernelId {
        let since_start = |now: u64| now.saturating_sub(self.clock.start_ticks);
        if let Event::Allocate(view) = event {
            let now = ticks();
            self.frames.with(
                #[inline(always)]
                |thread, stack| {
                    thread.measure(&event, stack);
                    lock(&self.memory).allocate(
                        view,
                        since_start(now),
                        #[inline(always)]
                        |space, accounts| thread.allocate((space, view, now), accounts, stack),
                    );
                },
            );
            return KernelId::default();
        }
        // The frame that an event begins measures it itself.
        if metrics::wants(&event) && event.begins().is_none() {
            self.frames.with(|thread, stack| thread.measure(&event, stack));
        }
        match event {
            Event::Deallocate(view) => {
                let now = since_start(ticks());
                lock(&self.memory).deallocate(view, now);
            }
            Event::Metadata(key, value) => {
                self.declare_metadata(&decode(key.bytes()), &decode(value.bytes()))
            }
            _ if event.group() == "sections" => return lock(&self.sections).follow(event),
            _ => return self.frames.follow(event),
        }
        KernelId::default()
    }

    fn declare_metadata(&self, key: &str, value: &str) {
        let mut metadata = lock(&self.metadata);
        if metadata.len() < table_limit(MAX_ROWS) || metadata.contains_key(key) {
            metadata.insert(key.to_owned(), value.to_owned());
        } else {
            warnings::count("there are too many metadata keys; the rest are left out");
        }
    }

    fn timing(&self, has_device_times: bool) -> BTreeSet<Timing> {
        let used = [(Timing::Fenced, self.has_fenced.load(Relaxed)), (Timing::Device, has_device_times)];
        let methods: BTreeSet<_> =
            used.into_iter().filter_map(|(method, used)| used.then_some(method)).collect();
        if methods.is_empty() { [Timing::Host].into() } else { methods }
    }

    /// The run so far. The frames that are `open` count up to now.
    pub fn profile(&self, occasion: Occasion, mut open: Vec<String>) -> Profile {
        let process_peak = Peak { bytes: process::peak_resident_bytes(), rank: self.run.ranks.first() };
        let device_totals = self.device_timer.collect(occasion);
        // These two first, so that the threads' trees have every site that they refer to.
        let device_rows = lock(&self.device_times).rows.clone();
        let memory = lock(&self.memory);
        let (spaces, levels) = (memory.snapshot(), memory.levels_by_site());
        drop(memory);
        let mut threads = Vec::new();
        self.frames.visit(|thread, stack| {
            open.extend(thread.open_mpi(stack));
            threads.push(thread.snapshot(stack));
        });
        let clock = self.clock.read();
        let scale = Scale { reading: clock, start_ticks: self.clock.start_ticks };

        let mut joiner = Joiner::new(&scale, &threads);
        joiner.add_device_times(device_rows);
        let mut profile = Profile {
            run: Run { end_unix_ns: self.run.start_unix_ns + clock.elapsed_ns, ..self.run.clone() },
            wall: Stats::of(clock.elapsed_ns),
            kernel_ns: clock.ns(threads.iter().map(|thread| thread.kernel_ticks).sum()),
            timing: self.timing(device_totals.is_some()),
            device: device_totals.map(|totals| DeviceUse {
                busy_ns: totals.busy_ns,
                idle_ns: totals.idle_ns(clock.elapsed_ns),
                dropped_records: totals.dropped_records,
            }),
            partial: occasion.partial_cause().map(|cause| Partial {
                rank: process_peak.rank,
                cause: cause.into(),
                open,
            }),
            process_peak,
            sections: lock(&self.sections).snapshot(&scale),
            metadata: lock(&self.metadata).clone(),
            ..Profile::default()
        };
        joiner.finish(spaces, levels, &mut profile);
        profile
    }
}

impl CallTimer for Recorder {
    fn mpi_begins(&self, name: &str, caller: usize) -> bool {
        self.frames.with(|thread, stack| thread.begin_mpi(name, caller, stack)).unwrap_or(false)
    }

    fn mpi_ends(&self, bytes: u64) {
        self.frames.with(|thread, _| thread.end_mpi(bytes));
    }
}

impl Consumer for Recorder {
    type Launch = Launch;

    fn timer(&self) -> &DeviceTimer<Launch> {
        &self.device_timer
    }

    #[inline]
    fn launching(&self, _: u32) -> Option<Launch> {
        self.frames.with(|thread, stack| thread.site(stack)).map(|(site, owns_work)| Launch {
            site,
            ticks: ticks(),
            owns_work,
        })
    }

    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Launch>, &'a Operation<Label<'a>>)>) {
        let mut times = lock(&self.device_times);
        work.for_each(|(launch, operation)| times.add(launch, operation));
    }
}
