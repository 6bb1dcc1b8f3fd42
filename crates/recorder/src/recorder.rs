//! The state that events change, and the profile that it makes.

use crate::device::{DeviceTimes, Launch};
use crate::memory::Memory;
use crate::sections::Sections;
use crate::snapshot::Joiner;
use crate::thread::{Thread, UNOPENED_ID};
use crate::tree::{Kind, MAX_ROWS};
use kokkoscope_common::clock::{Clock, ticks};
use kokkoscope_common::{
    Allocation, Backend, DeepCopy, FrameType, Label, Launcher, Occasion, PerThread, Setting, SyncReason,
    lock, process, warnings,
};
use kokkoscope_gpu::{Consumer, DeviceTimer, Operation};
use kokkoscope_profile::{DeviceUse, Partial, Peak, Profile, RankSet, Run, Stats, Timing};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

pub const JOB: Setting =
    Setting::new("KOKKOSCOPE_JOB", "a name", "Goes into the profile, to tell runs in one folder apart.");

pub struct Recorder {
    clock: Clock,
    run: Run,
    threads: PerThread<Thread>,
    /// One lock for all threads: a peak is exact only if allocations have one order.
    memory: Mutex<Memory>,
    sections: Mutex<Sections>,
    metadata: Mutex<BTreeMap<String, String>>,
    has_fenced: AtomicBool,
    device_timer: DeviceTimer<Launch>,
    device_times: Mutex<DeviceTimes>,
}

impl Recorder {
    pub fn start(launcher: Option<&Launcher>) -> Self {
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
        let (threads, memory, sections, metadata, has_fenced, device_times) = Default::default();
        Self {
            clock,
            run,
            threads,
            memory,
            sections,
            metadata,
            has_fenced,
            device_timer: DeviceTimer::from_settings(),
            device_times,
        }
    }

    pub fn start_device_timing(&'static self) {
        self.device_timer.start(self);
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
    pub fn begin_kernel(&self, kind: FrameType, label: Label<'_>) -> u64 {
        self.threads
            .with(
                #[inline(always)]
                |thread| thread.begin(Kind::Frame(kind), label.bytes()),
            )
            .unwrap_or(UNOPENED_ID)
    }

    #[inline]
    pub fn begin_fence(&self, reason: SyncReason, label: Label<'_>) -> u64 {
        self.threads.with(|thread| thread.begin(Kind::Fence(reason), label.bytes())).unwrap_or(UNOPENED_ID)
    }

    /// Ends a kernel or fence.
    #[inline(always)]
    pub fn end(&self, id: u64) {
        let now = ticks();
        if self.threads.with(|thread| thread.end(id, now)) == Some(false) && id != UNOPENED_ID {
            self.end_on_other_thread(id, now);
        }
    }

    #[cold]
    fn end_on_other_thread(&self, id: u64, now: u64) {
        let mut found = false;
        self.threads.visit(|thread| found = found || thread.end(id, now));
        if !found {
            warnings::count(warnings::END_WITHOUT_BEGIN);
        }
    }

    #[inline]
    pub fn push_region(&self, label: Label<'_>) {
        self.threads.with(|thread| thread.push_region(label.bytes()));
    }

    #[inline]
    pub fn pop_region(&self) {
        let now = ticks();
        self.threads.with(|thread| thread.pop_region(now));
    }

    pub fn begin_copy(&self, copy: DeepCopy<'_>) {
        self.threads.with(|thread| thread.begin_copy(copy));
    }

    pub fn end_copy(&self) {
        let now = ticks();
        self.threads.with(|thread| thread.end_copy(now));
    }

    #[inline]
    pub fn allocate(&self, event: Allocation<'_>) {
        let now = ticks().saturating_sub(self.clock.start_ticks);
        self.threads.with(|thread| {
            lock(&self.memory)
                .allocate(event, now, |space| thread.allocate(space, event.label.bytes(), event.bytes));
        });
    }

    #[inline]
    pub fn deallocate(&self, event: Allocation<'_>) {
        let now = ticks().saturating_sub(self.clock.start_ticks);
        lock(&self.memory).deallocate(event, now);
    }

    pub fn sections(&self) -> MutexGuard<'_, Sections> {
        lock(&self.sections)
    }

    pub fn declare_metadata(&self, key: &str, value: &str) {
        let mut metadata = lock(&self.metadata);
        if metadata.len() < MAX_ROWS || metadata.contains_key(key) {
            metadata.insert(key.to_owned(), value.to_owned());
        } else {
            warnings::count("there are more than 200000 metadata keys; the rest are left out");
        }
    }

    fn timing(&self, has_device_times: bool) -> BTreeSet<Timing> {
        let used = [(Timing::Fenced, self.has_fenced.load(Relaxed)), (Timing::Device, has_device_times)];
        let methods: BTreeSet<_> =
            used.into_iter().filter_map(|(method, used)| used.then_some(method)).collect();
        if methods.is_empty() { [Timing::Host].into() } else { methods }
    }

    pub fn close_open_frames(&self) {
        self.threads.visit(Thread::close_all);
    }

    /// The run so far, and the names of the open frames. Those count up to now, and stay open.
    pub fn profile(&self, occasion: Occasion) -> (Profile, Vec<String>) {
        let process_peak = Peak { bytes: process::peak_resident_bytes(), rank: self.run.ranks.first() };
        let device_totals = self.device_timer.collect(occasion);
        // These two first, so that the threads' trees have every site that they refer to.
        let device_rows = lock(&self.device_times).rows.clone();
        let spaces = lock(&self.memory).snapshot();
        let mut threads = Vec::new();
        self.threads.visit(|thread| threads.push(thread.snapshot()));
        let clock = self.clock.read();

        let mut joiner = Joiner::new(&clock, &threads);
        joiner.add_device_times(device_rows);
        let open = joiner.open_frames();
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
                open: open.clone(),
            }),
            process_peak,
            sections: self.sections().snapshot(&clock),
            metadata: lock(&self.metadata).clone(),
            ..Profile::default()
        };
        joiner.finish(spaces, &mut profile);
        (profile, open)
    }
}

impl Consumer for Recorder {
    type Launch = Launch;

    fn timer(&self) -> &DeviceTimer<Launch> {
        &self.device_timer
    }

    #[inline]
    fn launching(&self, _: u32) -> Option<Launch> {
        self.threads.with(|thread| thread.launch())
    }

    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Launch>, &'a Operation<Label<'a>>)>) {
        let mut times = lock(&self.device_times);
        work.for_each(|(launch, operation)| times.add(launch, operation));
    }
}
