//! The state that events change, and the profile that it makes.

use crate::gpu::{GpuTimes, Launch, Names};
use crate::memory::Memory;
use crate::sections::SectionTimes;
use crate::snapshot::Joiner;
use crate::tally::Scale;
use crate::thread::Thread;
use crate::tree::MAX_ROWS;
use crate::{activity, host_threads, metrics, usage};
use kokkoscope_common::boundary::snapshot_interval_ns;
use kokkoscope_common::clock::{self, Clock, ticks};
use kokkoscope_common::frames::{FastEvent, Frames};
use kokkoscope_common::runtime::{is_worker, table_limit, this_thread};
use kokkoscope_common::text::decode;
use kokkoscope_common::{Backend, Event, KernelId, Launcher, Occasion, lock, process, warnings};
use kokkoscope_gpu::{Coverage, DeviceTimer, EnergyMeter, uuids_in_use};
use kokkoscope_mpi::CallTimer;
use kokkoscope_profile::{DeviceUse, Partial, Peak, Placement, Profile, Run, Stats, Timing};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Recorder {
    pub clock: Clock,
    run: Run,
    usage_at_start: Option<usage::Start>,
    pub frames: Frames<Thread>,
    /// One lock for all threads: a peak is exact only if allocations have one order.
    pub memory: Mutex<Memory>,
    sections: Mutex<SectionTimes>,
    metadata: Mutex<BTreeMap<String, String>>,
    host_threads: OnceLock<u32>,
    has_fenced: AtomicBool,
    /// The fast path knows nothing of GPUs, and only one clock.
    pub may_go_fast: AtomicBool,
    pub device_timer: DeviceTimer<Launch>,
    /// Taken before a thread's state.
    pub gpu_times: Mutex<(GpuTimes, Names)>,
    pub is_detailed: bool,
    /// For threads that are new.
    pub is_in_window: Arc<AtomicBool>,
}

impl Recorder {
    /// If it `is_detailed`, it takes what only a profile's file holds: call stacks, idle causes and energy.
    pub fn start(launcher: Option<&Launcher>, is_detailed: bool) -> Self {
        if is_detailed {
            // LLVM's unwinder calls `dlsym` at its first use. In an event, that could wait for a `dlopen` for good.
            kokkoscope_callsite::walk(|_| false);
        }
        let clock = Clock::start();
        let run = Run::of_this_process(launcher, clock.start_unix_ns);
        let (starter, is_in_window) = (this_thread(), Arc::<AtomicBool>::default());
        let for_new_threads = Arc::clone(&is_in_window);
        let frames = Frames::new(move |index| {
            let mut thread = Thread::new(index, clock.start_ticks, is_detailed, this_thread() == starter);
            if for_new_threads.load(Relaxed) {
                thread.enter_window(is_detailed, clock.start_ticks);
            }
            thread
        });
        let device_timer = DeviceTimer::from_settings();
        let gpu_times =
            Mutex::new((GpuTimes::new(is_detailed.then_some(clock.start_ticks)), Names::default()));
        let (sections, metadata, host_threads, has_fenced) = Default::default();
        Self {
            clock,
            run,
            usage_at_start: is_detailed.then(usage::Start::now),
            frames,
            memory: Memory::new(is_detailed).into(),
            sections,
            metadata,
            host_threads,
            has_fenced,
            may_go_fast: clock::has_counter().into(),
            device_timer,
            gpu_times,
            is_detailed,
            is_in_window,
        }
    }

    #[inline]
    pub fn wants_fences(&'static self, backend: Backend) -> bool {
        self.may_go_fast.store(false, Relaxed);
        let wants = self.device_timer.wants_fences(self, backend);
        if wants {
            self.has_fenced.store(true, Relaxed);
        }
        wants
    }

    #[inline(always)]
    pub fn fast_event(&self, event: FastEvent<'_>) -> Option<KernelId> {
        if self.may_go_fast.load(Relaxed) { self.frames.follow_fast(event, clock::counter()) } else { None }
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
        if let Event::BeginFence(fence) = event {
            let has_nothing_open = || self.frames.with(|thread, _| thread.is_between_work()) == Some(true);
            self.device_timer.fence_begins(fence.device, has_nothing_open);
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
        host_threads::declared_by(key, value).map(|threads| self.host_threads.set(threads));
        let mut metadata = lock(&self.metadata);
        if metadata.len() < table_limit(MAX_ROWS) || metadata.contains_key(key) {
            metadata.insert(key.to_owned(), value.to_owned());
        } else {
            warnings::count("there are too many metadata keys; the rest are left out");
        }
    }

    fn timing(&self, coverage: Option<Coverage>) -> BTreeSet<Timing> {
        let on_device = coverage.map(|coverage| match coverage {
            Coverage::Whole => Timing::Device,
            Coverage::Windows => Timing::Sampled,
            Coverage::Broken => Timing::Stopped,
        });
        let fenced = self.has_fenced.load(Relaxed).then_some(Timing::Fenced);
        let methods: BTreeSet<_> = fenced.into_iter().chain(on_device).collect();
        if methods.is_empty() { [Timing::Host].into() } else { methods }
    }

    /// The run so far. The frames that are `open` count up to now.
    pub fn profile(&self, occasion: Occasion, mut open: Vec<String>) -> Profile {
        let process_peak = Peak { bytes: process::peak_resident_bytes(), rank: self.run.ranks.first() };
        let totals = self.device_timer.collect(occasion);
        let coverage = totals.map(|totals| totals.coverage);
        let totals = totals.filter(|totals| totals.coverage != Coverage::Broken);
        let energy = totals.filter(|_| self.is_detailed).map(|_| EnergyMeter::readings()).unwrap_or_default();
        // These two first, so that the threads' trees have every site that they refer to.
        let kept_times = lock(&self.gpu_times);
        let mut times = if totals.is_some() { kept_times.0.clone() } else { GpuTimes::new(None) };
        let (memory, mut activities) = (lock(&self.memory).snapshot(), Vec::new());
        let (mut threads, mut counts) = (Vec::new(), (coverage == Some(Coverage::Windows)).then(Vec::new));
        self.frames.visit(|thread, stack| {
            open.extend(thread.open_mpi(stack));
            activities.extend(occasion.partial_cause().and_then(|_| thread.activity(stack)));
            counts.iter_mut().for_each(|counts| counts.extend(thread.counts()));
            if let Some((idle, rest)) = times.idle.as_mut().zip(thread.rest_of_trail(stack)) {
                idle.extend_trail(thread.index, rest);
            }
            threads.push(thread.snapshot(stack));
        });
        drop(kept_times);
        let clock = self.clock.read();
        let scale = Scale { reading: clock, start_ticks: self.clock.start_ticks };

        let mut joiner = Joiner::new(&scale, &threads);
        times.finish(counts.as_deref(), clock.ticks, occasion != Occasion::Finalize);
        joiner.add_device_times(&mut times, &energy);
        let mut profile = Profile {
            run: Run {
                threads: self.host_threads.get().copied(),
                end_unix_ns: self.run.start_unix_ns + clock.elapsed_ns,
                ..self.run.clone()
            },
            wall: Stats::of(clock.elapsed_ns),
            kernel_ns: clock.ns(threads.iter().map(|thread| thread.kernel_ticks).sum()),
            timing: self.timing(coverage),
            device: totals.map(|mut totals| {
                if counts.is_some() {
                    let estimate = (totals.busy_ns as f64 * times.growth()) as u64;
                    totals.busy_ns = estimate.min(totals.devices * clock.elapsed_ns);
                }
                let idle_ns = totals.idle_ns(clock.elapsed_ns);
                DeviceUse { busy_ns: totals.busy_ns, idle_ns, dropped_records: totals.dropped_records }
            }),
            partial: occasion.partial_cause().map(|cause| Partial {
                rank: process_peak.rank,
                cause: cause.into(),
                open,
                activity: activity::most_telling(activities, &clock),
                interval_ns: snapshot_interval_ns(),
            }),
            process_peak,
            sections: lock(&self.sections).snapshot(&scale),
            metadata: lock(&self.metadata).clone(),
            ..Profile::default()
        };
        if let Some(start) = &self.usage_at_start {
            // The driver may be locked or gone at a signal or at the exit.
            let has_gpu_work = coverage.is_some() || self.has_fenced.load(Relaxed);
            let gpus =
                if occasion == Occasion::Finalize && has_gpu_work { uuids_in_use() } else { Vec::new() };
            profile.placements.push(Placement {
                rank: process_peak.rank,
                gpus,
                ..start.placement(&self.run.host)
            });
        }
        joiner.add_usage(&mut profile);
        joiner.finish(memory, &mut profile);
        profile
    }
}

impl CallTimer for Recorder {
    fn mpi_begins(&self, name: &str, caller: usize) -> bool {
        // In a forked worker, the calls still come to the parent's recorder.
        !is_worker()
            && self.frames.with(|thread, stack| thread.begin_mpi(name, caller, stack)).unwrap_or(false)
    }

    fn mpi_ends(&self, bytes: u64) {
        self.frames.with(|thread, _| thread.end_mpi(bytes));
    }
}
