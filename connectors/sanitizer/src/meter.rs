//! Leads each thread into the meter of `--tool traffic`, which runs in place of the checks.

use crate::masks::Masks;
use kokkoscope_common::lock;
use kokkoscope_common::runtime::enter;
use kokkoscope_sanitizer::{Access, KernelName, Kind, Transfer};
use kokkoscope_traffic::Meter;
use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, OnceLock};

static METER: OnceLock<Mutex<Meter>> = OnceLock::new();

thread_local! {
    /// The name of the kernel that Kokkos has begun, until its launch takes it.
    static KERNEL: Cell<Option<Box<KernelName>>> = const { Cell::new(None) };
}

pub fn start() {
    METER.get_or_init(Mutex::default);
}

#[inline(always)]
pub fn is_running() -> bool {
    METER.get().is_some()
}

/// Returns the name that the thread had before.
pub fn replace_kernel(name: Option<KernelName>) -> Option<KernelName> {
    KERNEL.try_with(|kernel| kernel.replace(name.map(Box::new))).ok()?.map(|it| *it)
}

/// Runs `work` under the meter's lock, with whether this thread is running a kernel. A signal handler that has
/// interrupted the meter skips the work.
#[inline]
pub fn with_meter<R>(work: impl FnOnce(&mut Meter, bool) -> R) -> Option<R> {
    let meter = METER.get()?;
    Masks::with(|masks| {
        if masks.is_in_meter.replace(true) {
            return None;
        }
        let result = enter(|| {
            let meter = &mut *lock(meter);
            let result = work(meter, masks.is_device.get());
            masks.set_traps(meter.traps(masks.is_device.get()));
            Some(result)
        });
        masks.is_in_meter.set(false);
        result
    })
}

#[inline(never)]
pub fn access(access: Access) {
    if is_running() && !Meter::try_store(Masks::with(|masks| masks.write.get() as u8), &access) {
        with_meter(|meter, is_device| meter.access(is_device, &access));
    }
}

/// A received message may be shorter than its buffer, so it counts as writing no byte. A sent message with gaps may
/// read any later byte.
pub fn transfer(buffers: &[Transfer]) {
    for &Transfer { ref bytes, is_exact, is_received, agent } in buffers {
        let access = if is_received {
            Access::plain(bytes.start..bytes.start, Kind::Write, agent)
        } else {
            Access::plain(bytes.start..if is_exact { bytes.end } else { usize::MAX }, Kind::BulkRead, agent)
        };
        with_meter(|meter, is_device| meter.access(is_device, &access));
    }
}

/// Locks the meter for a fork. Returns `None` if the meter is not running, or this thread is inside it.
pub fn hold() -> Option<MutexGuard<'static, Meter>> {
    METER.get().filter(|_| !Masks::with(|masks| masks.is_in_meter.get())).map(lock)
}
