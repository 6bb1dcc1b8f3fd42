//! One tool's use of device timing: whether it is on, its join, and its totals.

use crate::hub::{Flush, Hub, Listener};
use crate::{BusyTime, Join, Operation, locate};
use kokkoscope_common::{Backend, Label, Occasion, Setting, lock, warnings};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

pub const GPU_TIMING: Setting = Setting::new(
    "KOKKOSCOPE_GPU_TIMING",
    "fenced, device or auto",
    "Time GPU kernels between fences (default), on the device through CUPTI, or on the device if the program uses CUDA.",
);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Fenced,
    Device,
    Auto,
}

/// A tool that takes device times.
pub trait Consumer: Sync + Sized + 'static {
    /// What it wants to remember of a launch.
    type Launch: Copy + Send;

    fn timer(&self) -> &DeviceTimer<Self::Launch>;

    /// This thread is giving the GPU work.
    fn launching(&self, correlation: u32) -> Option<Self::Launch>;

    /// The GPU has done this work. Called on any thread, long after.
    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Self::Launch>, &'a Operation<Label<'a>>)>);
}

pub struct DeviceTimer<L> {
    mode: Mode,
    hub: OnceLock<Option<&'static Hub>>,
    join: Mutex<Join<L>>,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    by_device: BTreeMap<u32, BusyTime>,
    dropped: u64,
}

/// Over all GPUs that had work.
#[derive(Clone, Copy)]
pub struct Totals {
    devices: u64,
    pub busy_ns: u64,
    pub dropped_records: u64,
}

impl Totals {
    /// The rest of a run of `wall_ns`, on each GPU.
    pub fn idle_ns(&self, wall_ns: u64) -> u64 {
        (self.devices.max(1) * wall_ns).saturating_sub(self.busy_ns)
    }
}

impl<L: Copy + Send> DeviceTimer<L> {
    pub fn from_settings() -> Self {
        let mode = GPU_TIMING.parse(|value| match value {
            "fenced" => Some(Mode::Fenced),
            "device" => Some(Mode::Device),
            "auto" => Some(Mode::Auto),
            _ => None,
        });
        Self {
            mode: mode.unwrap_or(Mode::Fenced),
            hub: OnceLock::new(),
            join: Mutex::default(),
            usage: Mutex::default(),
        }
    }

    /// Call when the tool starts.
    pub fn start(&self, consumer: &'static impl Consumer<Launch = L>) {
        if self.mode == Mode::Device || self.mode == Mode::Auto && locate::is_driver_loaded() {
            self.connect(consumer);
        }
    }

    /// The answer to `Tool::wants_fences`.
    #[inline]
    pub fn wants_fences(&self, consumer: &'static impl Consumer<Launch = L>, backend: Backend) -> bool {
        self.mode == Mode::Fenced || backend != Backend::Cuda || self.connect(consumer).is_none()
    }

    #[inline]
    fn connect(&self, consumer: &'static impl Consumer<Launch = L>) -> Option<&'static Hub> {
        *self.hub.get_or_init(|| {
            let hub = Hub::of_process();
            let added = hub.add(consumer).inspect_err(|why| {
                if (hub.claim_notice)() {
                    warnings::warn(
                        "cupti",
                        format_args!("no device timing: CUPTI {why}; GPU kernels are timed between fences"),
                    );
                }
            });
            added.is_ok().then_some(hub)
        })
    }

    /// Has the consumer given all that can be had on this occasion. `None` without device timing.
    pub fn collect(&self, occasion: Occasion) -> Option<Totals> {
        (self.hub.get()?.as_ref()?.flush)(match occasion {
            Occasion::Snapshot => Flush::Finished,
            Occasion::Finalize => Flush::AfterWaiting,
            _ => Flush::Forced,
        });
        let usage = lock(&self.usage);
        if usage.dropped > 0 && occasion != Occasion::Snapshot {
            warnings::warn(
                "dropped",
                format_args!("CUPTI dropped {} device records, whose time is missing", usage.dropped),
            );
        }
        let busy_ns = usage.by_device.values().map(BusyTime::total_ns).sum();
        Some(Totals { devices: usage.by_device.len() as u64, busy_ns, dropped_records: usage.dropped })
    }
}

impl<C: Consumer> Listener for C {
    #[inline]
    fn launching(&self, correlation: u32) {
        if let Some(launch) = Consumer::launching(self, correlation) {
            lock(&self.timer().join).launched(correlation, launch);
        }
    }

    fn completed(&self, operations: &[Operation<Label<'_>>], dropped: u64) {
        let timer = self.timer();
        // Launching threads need the join, so it is held for a few records at a time.
        for batch in operations.chunks(64) {
            let launches: Vec<_> = {
                let mut join = lock(&timer.join);
                batch.iter().map(|operation| join.completed(operation)).collect()
            };
            Consumer::completed(self, launches.into_iter().zip(batch));
        }
        let mut usage = lock(&timer.usage);
        usage.dropped += dropped;
        for operation in operations {
            usage
                .by_device
                .entry(operation.device)
                .or_default()
                .add(operation.start_unix_ns, operation.end_unix_ns);
        }
    }
}
