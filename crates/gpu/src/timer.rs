//! One tool's use of device timing: whether it is on, its join, and its totals.

use crate::clients::{Client, Notification, RawOperation};
use crate::cuda::locate;
use crate::hub::Hub;
use crate::session::{Coverage, Flush};
use crate::{BusyTime, EnergyMeter, Join, Operation};
use kokkoscope_common::runtime::{enter, is_worker, takes_events};
use kokkoscope_common::settings::of_command::GPU_TIMING;
use kokkoscope_common::{Backend, DeviceId, Label, Occasion, SyncReason, lock, warnings};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// The hub is polled only once in about this many chances. A poll reads the clock, which would show in the cost
/// between windows.
const SKIPPED_POLLS: u32 = 30;
/// This is more than the records of a buffer, so only launches that get no records can reach it.
const MOST_LISTED_LAUNCHES: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Fenced,
    Device,
    Sampled,
    Auto,
}

/// A tool that takes device times.
pub trait Consumer: Sync + Sized + 'static {
    /// What the tool wants to remember of a launch.
    type Launch: Copy + Send;

    fn timer(&self) -> &DeviceTimer<Self::Launch>;

    /// The calling thread is giving the GPU work.
    fn launching(&self, correlation: u32) -> Option<Self::Launch>;

    /// The GPU has done this work. Called on any thread, long after.
    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Self::Launch>, &'a Operation<Label<'a>>)>);

    /// Device timing has started. Returns whether the GPUs' energy should be read too.
    fn connected(&self) -> bool {
        false
    }

    /// The calling thread begins or ends a wait for the driver to allocate or free memory.
    fn allocating(&self, _begins: bool) {}

    /// A window of sampled timing opens or closes. The first is open from the start.
    fn window(&self, _opens: bool) {}
}

pub struct DeviceTimer<L> {
    mode: Mode,
    hub: OnceLock<Option<&'static Hub>>,
    skipped_polls: AtomicU32,
    /// Launches on their way to the join. A list stays in the launching thread's cache, and a table does not.
    launches: Mutex<Vec<(u32, L)>>,
    /// This lock is taken before that of `launches`.
    join: Mutex<Join<L>>,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    by_device: BTreeMap<u32, BusyTime>,
    dropped: u64,
}

/// The sums over all GPUs that had work.
#[derive(Clone, Copy)]
pub struct Totals {
    pub coverage: Coverage,
    pub devices: u64,
    pub busy_ns: u64,
    pub dropped_records: u64,
}

impl Totals {
    /// The time without work in a run of `wall_ns`, summed over the GPUs.
    pub fn idle_ns(&self, wall_ns: u64) -> u64 {
        (self.devices.max(1) * wall_ns).saturating_sub(self.busy_ns)
    }
}

impl<L: Copy + Send> DeviceTimer<L> {
    pub fn from_settings() -> Self {
        let mode = GPU_TIMING.parse(|value| match value {
            "fenced" => Some(Mode::Fenced),
            "device" => Some(Mode::Device),
            "sampled" => Some(Mode::Sampled),
            "auto" => Some(Mode::Auto),
            _ => None,
        });
        // CUPTI's threads are missing in a forked worker.
        let mode = mode.filter(|_| !is_worker());
        let (hub, skipped_polls, launches, join, usage) = Default::default();
        Self { mode: mode.unwrap_or(Mode::Fenced), hub, skipped_polls, launches, join, usage }
    }

    /// Call when the tool starts.
    pub fn start(&self, consumer: &'static impl Consumer<Launch = L>) {
        if matches!(self.mode, Mode::Device | Mode::Sampled)
            || self.mode == Mode::Auto && locate::is_driver_loaded()
        {
            self.connect(consumer);
        }
    }

    /// The answer to `Tool::wants_fences`.
    #[inline]
    pub fn wants_fences(&self, consumer: &'static impl Consumer<Launch = L>, backend: Backend) -> bool {
        let is_timed =
            self.mode != Mode::Fenced && backend == Backend::Cuda && self.connect(consumer).is_some();
        if is_timed {
            self.between_kernels(|| true);
        }
        !is_timed
    }

    /// Call as a fence begins. A loop may hold nothing but graphs and fences.
    #[inline]
    pub fn fence_begins(&self, device: DeviceId, has_nothing_open: impl FnOnce() -> bool) {
        let Some(hub) = self.hub.get().copied().flatten().filter(|_| self.is_sampled()) else { return };
        if device.backend() == Backend::Cuda && device.sync_reason() == SyncReason::Global {
            (hub.at_global_fence)();
        }
        self.between_kernels(has_nothing_open);
    }

    #[inline]
    fn is_sampled(&self) -> bool {
        self.mode == Mode::Sampled
    }

    /// Now and then lets a window open or close, unless a kernel or copy is open on this thread.
    #[inline]
    fn between_kernels(&self, has_nothing_open: impl FnOnce() -> bool) {
        // Threads may lose a count between them, which is cheaper than a locked addition.
        let skipped = self.skipped_polls.load(Relaxed);
        self.skipped_polls.store(skipped.wrapping_add(1), Relaxed);
        if skipped >= SKIPPED_POLLS && has_nothing_open() {
            self.skipped_polls.store(0, Relaxed);
            if let Some(Some(hub)) = self.hub.get() {
                (hub.between_kernels)();
            }
        }
    }

    #[inline]
    fn connect<C: Consumer<Launch = L>>(&self, consumer: &'static C) -> Option<&'static Hub> {
        *self.hub.get_or_init(|| {
            let hub = Hub::of_process();
            let address = std::ptr::from_ref(consumer) as usize;
            let client = Client { consumer: address, notified: notified::<C>, completed: completed::<C> };
            let added = hub.add(client, self.is_sampled());
            if added.is_ok() && consumer.connected() {
                EnergyMeter::start();
            }
            if let Err(why) = &added
                && (hub.claim_notice)()
            {
                warnings::once(format!(
                    "no device timing: CUPTI {why}; GPU kernels are timed between fences"
                ));
            }
            added.is_ok().then_some(hub)
        })
    }

    #[inline]
    fn launched(&self, correlation: u32, launch: L) {
        let mut launches = lock(&self.launches);
        launches.push((correlation, launch));
        if launches.len() >= MOST_LISTED_LAUNCHES {
            drop(launches);
            drop(self.updated_join());
        }
    }

    fn updated_join(&self) -> MutexGuard<'_, Join<L>> {
        let mut join = lock(&self.join);
        let launches = Vec::from_iter(lock(&self.launches).drain(..));
        for (correlation, launch) in launches {
            join.launched(correlation, launch);
        }
        join
    }

    /// Flushes to the consumer all records that can be had on this occasion. `None` without device timing.
    pub fn collect(&self, occasion: Occasion) -> Option<Totals> {
        let coverage = (self.hub.get()?.as_ref()?.flush)(match occasion {
            Occasion::Snapshot => Flush::Finished,
            Occasion::Finalize => Flush::AfterWaiting,
            _ => Flush::Forced,
        });
        let usage = lock(&self.usage);
        if usage.dropped > 0 && occasion != Occasion::Snapshot {
            warnings::once(format!("CUPTI dropped {} device records, whose time is missing", usage.dropped));
        }
        let busy_ns = usage.by_device.values().map(BusyTime::total_ns).sum();
        Some(Totals {
            coverage,
            devices: usage.by_device.len() as u64,
            busy_ns,
            dropped_records: usage.dropped,
        })
    }
}

/// # Safety
/// `consumer` is the address of a `&'static C`.
#[allow(unsafe_code)]
unsafe extern "C" fn notified<C: Consumer>(consumer: usize, notification: Notification) {
    // SAFETY: `connect` has paired this function with such an address.
    let consumer = unsafe { &*(consumer as *const C) };
    enter(|| match notification {
        _ if !takes_events() => {}
        Notification::Launch(correlation) => {
            if let Some(launch) = consumer.launching(correlation) {
                consumer.timer().launched(correlation, launch);
            }
        }
        Notification::AllocationBegins => consumer.allocating(true),
        Notification::AllocationEnds => consumer.allocating(false),
        Notification::WindowOpens => consumer.window(true),
        Notification::WindowCloses => consumer.window(false),
    });
}

#[allow(unsafe_code)]
unsafe extern "C" fn completed<C: Consumer>(
    consumer: usize,
    first: *const RawOperation,
    count: usize,
    dropped: u64,
) {
    // SAFETY: `connect` has paired this function with a `&'static C`, and the hub passes a slice.
    let (consumer, raw) = unsafe { (&*(consumer as *const C), std::slice::from_raw_parts(first, count)) };
    enter(|| {
        let timer = consumer.timer();
        // SAFETY: the names are null or C strings.
        let work = Vec::from_iter(raw.iter().map(|raw| raw.named(unsafe { Label::from_c(raw.name) })));
        let launches: Vec<_> = {
            let mut join = timer.updated_join();
            work.iter().map(|it| join.completed(it)).collect()
        };
        consumer.completed(launches.into_iter().zip(&work));
        let Usage { by_device, dropped: all_dropped } = &mut *lock(&timer.usage);
        *all_dropped += dropped;
        for it in raw {
            by_device.entry(it.device).or_default().add(it.start_unix_ns, it.end_unix_ns);
        }
    });
}
