//! The cheapest steady clock. Keep ticks on the hot path and convert them late.

#![allow(unsafe_code)]

use std::time::{Instant, SystemTime};

/// The processor's cycle counter, where that runs at one rate in every power state. Elsewhere, the
/// nanoseconds of the monotonic clock.
#[inline(always)]
pub fn ticks() -> u64 {
    if has_counter() { counter() } else { monotonic_ns() }
}

/// Whether [`counter`] gives what [`ticks`] does.
#[doc(hidden)]
#[inline(always)]
pub fn has_counter() -> bool {
    #[cfg(target_arch = "x86_64")]
    return has_invariant_counter();
    #[cfg(not(target_arch = "x86_64"))]
    return true;
}

/// [`ticks`] without its check.
#[doc(hidden)]
#[inline(always)]
pub fn counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    return monotonic_ns();
}

/// The answer is cached without a lock, since a signal handler may read the clock.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn has_invariant_counter() -> bool {
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
    const NO: u8 = 1;
    const YES: u8 = 2;
    static ANSWER: AtomicU8 = AtomicU8::new(0);

    #[cold]
    #[allow(unused_unsafe, reason = "newer compilers call it safe")]
    fn ask_processor() -> bool {
        const EXTENDED_LEAVES: u32 = 0x8000_0000;
        const POWER_MANAGEMENT: u32 = 0x8000_0007;
        const INVARIANT_TSC: u32 = 1 << 8;
        // SAFETY: every x86-64 processor has this instruction.
        let leaf = |number| unsafe { std::arch::x86_64::__cpuid(number) };
        let is_invariant =
            leaf(EXTENDED_LEAVES).eax >= POWER_MANAGEMENT && leaf(POWER_MANAGEMENT).edx & INVARIANT_TSC != 0;
        ANSWER.store(if is_invariant { YES } else { NO }, Relaxed);
        is_invariant
    }

    match ANSWER.load(Relaxed) {
        YES => true,
        NO => false,
        _ => ask_processor(),
    }
}

/// The system's monotonic clock. A signal handler may call this.
pub(crate) fn monotonic_ns() -> u64 {
    read_ns(libc::CLOCK_MONOTONIC)
}

pub(crate) fn read_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub(crate) fn timespec(ns: u64) -> libc::timespec {
    libc::timespec { tv_sec: (ns / 1_000_000_000) as _, tv_nsec: (ns % 1_000_000_000) as _ }
}

/// The start of a run. The run itself calibrates the ticks, so starting costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    instant: Instant,
    /// [`ticks`] at the start.
    pub start_ticks: u64,
    /// Nanoseconds since 1970 at the start.
    pub start_unix_ns: u64,
}

/// One reading of a [`Clock`], and the rate of ticks that follows from it.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// [`ticks`] at the reading.
    pub ticks: u64,
    /// Time since the clock started.
    pub elapsed_ns: u64,
    /// The length of a tick.
    pub ns_per_tick: f64,
}

impl Clock {
    /// Starts the clock.
    pub fn start() -> Self {
        let (instant, start_ticks) = both_clocks();
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { instant, start_ticks, start_unix_ns: since_1970.as_nanos() as u64 }
    }

    /// Reads the clock. It takes about 200 ns.
    pub fn read(&self) -> Reading {
        let (instant, ticks) = both_clocks();
        let elapsed_ns = instant.duration_since(self.instant).as_nanos() as u64;
        let ns_per_tick = elapsed_ns as f64 / ticks.saturating_sub(self.start_ticks).max(1) as f64;
        Reading { ticks, elapsed_ns, ns_per_tick }
    }
}

impl Reading {
    /// A number of ticks in nanoseconds.
    #[inline]
    pub fn ns(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.ns_per_tick) as u64
    }
}

/// Both clocks at one moment: the closest of three tries, since a thread can be paused in any one.
fn both_clocks() -> (Instant, u64) {
    let attempt = || {
        let (before, instant, after) = (ticks(), Instant::now(), ticks());
        (after.wrapping_sub(before), instant, after)
    };
    let (_, instant, ticks) = attempt().min(attempt()).min(attempt());
    (instant, ticks)
}
