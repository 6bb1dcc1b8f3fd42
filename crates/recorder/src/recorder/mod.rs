//! All the state of a recording. Each event goes from here to the part that it concerns.

mod activity;
mod gpu_consumer;
mod host_threads;
mod profile;
mod sections;

use crate::gpu::{GpuTimes, Launch, Names};
use crate::memory::Memory;
use crate::metrics;
use crate::row::MAX_ROWS;
use crate::sampler::linux;
use crate::thread::Thread;
use kokkoscope_common::clock::{self, Clock, ticks};
use kokkoscope_common::frames::{FastEvent, Frames};
use kokkoscope_common::runtime::{is_worker, table_limit, this_thread};
use kokkoscope_common::text::decode;
use kokkoscope_common::{Backend, Event, KernelId, Launcher, lock, warnings};
use kokkoscope_gpu::DeviceTimer;
use kokkoscope_mpi::CallTimer;
use kokkoscope_profile::Run;
use sections::SectionTimes;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Recorder {
    pub clock: Clock,
    run: Run,
    usage_at_start: Option<linux::Start>,
    pub frames: Frames<Thread>,
    /// One lock for all threads: a peak is exact only if allocations have one order.
    pub memory: Mutex<Memory>,
    sections: Mutex<SectionTimes>,
    metadata: Mutex<BTreeMap<String, String>>,
    host_threads: OnceLock<u32>,
    has_fenced: AtomicBool,
    /// Whether events may take the fast path, which knows nothing of GPUs and reads only the cycle counter.
    pub may_go_fast: AtomicBool,
    pub device_timer: DeviceTimer<Launch>,
    /// This lock is taken before that of any thread's state.
    pub gpu_times: Mutex<(GpuTimes, Names)>,
    /// Whether a profile file will be written.
    pub is_detailed: bool,
    /// Whether a window of device timing is open, for the threads that start during it.
    pub is_in_window: Arc<AtomicBool>,
}

impl Recorder {
    /// A recorder that `is_detailed` also takes what only a profile file holds: gaps, histories, call stacks,
    /// samples, idle causes and energy.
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
            usage_at_start: is_detailed.then(linux::Start::now),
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
        // An event that begins a frame is measured when that frame opens.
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
        if let Some(threads) = host_threads::declared_by(key, value) {
            self.host_threads.get_or_init(|| threads);
        }
        let mut metadata = lock(&self.metadata);
        if metadata.len() < table_limit(MAX_ROWS) || metadata.contains_key(key) {
            metadata.insert(key.to_owned(), value.to_owned());
        } else {
            warnings::count("there are too many metadata keys; the rest are left out");
        }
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
