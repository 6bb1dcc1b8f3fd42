//! Protected pages. The signal handler shares their table through atomics, without a lock.

use super::instruction::Access;
use super::memory::{Flags, PAGE};
use crate::state::{Side, ViewId};
use kokkoscope_callsite::{self as stack, MAX_FRAMES, Stack};
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

/// A trap or a hole in one adds two mappings, and Linux allows a process 65,530 by default.
const MAX_TRAPS: usize = 12_288;
const MAX_HOLES: usize = 2048;
/// A write opens only its page, so that reads elsewhere are still seen, until this many have.
const MAX_HOLES_PER_TRAP: usize = 16;
const STACK_TO_UNWIND: usize = 32 << 10;

const ARMED: u8 = 0;
const OPEN: u8 = 1;
const OPEN_WITH_FAULT: u8 = 2;

struct Slot {
    start: AtomicUsize,
    /// 0 while the slot is free.
    end: AtomicUsize,
    view: AtomicU32,
    side: AtomicU8,
    state: AtomicU8,
    flags: AtomicUsize,
    holes: AtomicUsize,
    frames: [AtomicUsize; MAX_FRAMES],
}

// SAFETY: zero is valid for atomics.
static SLOTS: [Slot; MAX_TRAPS] = unsafe { std::mem::zeroed() };
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
static HOLES: AtomicUsize = AtomicUsize::new(0);
static LIFTED: AtomicUsize = AtomicUsize::new(0);
static HAS_FAULTS: AtomicBool = AtomicBool::new(false);
static KOKKOS_KERNELS: AtomicUsize = AtomicUsize::new(0);

fn slots() -> &'static [Slot] {
    &SLOTS[..SLOTS_USED.load(SeqCst)]
}

fn protect(pages: Range<usize>, protection: i32) -> bool {
    // SAFETY: the pages lie within a live view, and a fault on them is handled.
    unsafe { libc::mprotect(pages.start as *mut _, pages.len(), protection) == 0 }
}

fn open(pages: Range<usize>) -> bool {
    pages.is_empty() || protect(pages, libc::PROT_READ | libc::PROT_WRITE)
}

/// The protection of one stale side. Hand it back to [`Traps::lift`].
#[must_use]
pub struct Trap(usize);

impl Trap {
    /// Whether nothing has touched the pages.
    pub fn is_intact(&self) -> bool {
        SLOTS[self.0].state.load(SeqCst) == ARMED && SLOTS[self.0].holes.load(SeqCst) == 0
    }

    pub fn was_written(&self) -> bool {
        SLOTS[self.0].holes.load(SeqCst) > 0
    }
}

/// The right to change the table.
#[derive(Default)]
pub struct Traps {
    free: Vec<usize>,
}

impl Traps {
    pub fn set(
        &mut self,
        pages: Range<usize>,
        view: ViewId,
        side: Side,
        flags: Option<Flags>,
    ) -> Option<Trap> {
        let unused =
            || SLOTS_USED.fetch_update(SeqCst, SeqCst, |used| (used < MAX_TRAPS).then_some(used + 1));
        let trap = Trap(self.free.pop().or_else(|| unused().ok())?);
        let slot = &SLOTS[trap.0];
        slot.view.store(view, Relaxed);
        slot.side.store(side as u8, Relaxed);
        slot.flags.store(flags.map_or(0, |flags| flags.0), Relaxed);
        slot.state.store(ARMED, Relaxed);
        slot.start.store(pages.start, SeqCst);
        slot.end.store(pages.end, SeqCst);
        if protect(pages, libc::PROT_NONE) {
            return Some(trap);
        }
        self.lift(trap);
        None
    }

    pub fn lift(&mut self, trap: Trap) {
        let slot = &SLOTS[trap.0];
        open(slot.pages());
        LIFTED.fetch_add(1, SeqCst);
        slot.end.store(0, SeqCst);
        slot.state.store(OPEN, SeqCst);
        HOLES.fetch_sub(slot.holes.swap(0, SeqCst), SeqCst);
        self.free.push(trap.0);
    }

    /// These flags are about to be freed.
    pub fn forget(&mut self, flags: Flags) {
        for slot in slots().iter().filter(|slot| slot.flags.load(Relaxed) == flags.0) {
            slot.flags.store(0, SeqCst);
        }
    }

    /// The stale reads since the last call.
    pub fn take_faults(&mut self) -> Vec<(ViewId, Side, Stack)> {
        HAS_FAULTS.store(false, SeqCst);
        let has_fault = |slot: &&Slot| {
            slot.state.load(SeqCst) == OPEN_WITH_FAULT && slot.state.swap(OPEN, SeqCst) == OPEN_WITH_FAULT
        };
        let fault = |slot: &Slot| {
            let frames = slot.frames.iter().map(|frame| frame.load(Relaxed)).take_while(|&frame| frame != 0);
            (slot.view.load(Relaxed), slot.side(), Stack(frames.collect()))
        };
        slots().iter().filter(has_fault).map(fault).collect()
    }
}

#[inline]
pub fn has_faults() -> bool {
    HAS_FAULTS.load(Relaxed)
}

/// Brackets a kernel of Kokkos's own, whose reads on any thread are no finding.
pub fn ignore_reads(begins: bool) {
    let step = |count: usize| if begins { count.checked_add(1) } else { count.checked_sub(1) };
    let _ = KOKKOS_KERNELS.fetch_update(SeqCst, SeqCst, step);
}

/// For when no more events will come. It takes no lock.
pub fn open_all() {
    for slot in slots() {
        open(slot.pages());
    }
}

pub(super) fn lifted_so_far() -> usize {
    LIFTED.load(SeqCst)
}

/// In the signal handler: whether the address is in a trap, which then lets the access through.
pub(super) fn let_access_through(address: usize, access: impl FnOnce() -> Access) -> bool {
    let Some(slot) = slots().iter().find(|slot| slot.pages().contains(&address)) else { return false };
    let (pages, access) = (slot.pages(), access());
    if !access.reads {
        let page = address - address % *PAGE;
        let holes = (HOLES.fetch_add(1, SeqCst), slot.holes.fetch_add(1, SeqCst));
        if holes.0 < MAX_HOLES && holes.1 < MAX_HOLES_PER_TRAP && open(page..page + *PAGE) {
            return true;
        }
    }
    let is_first = slot.state.compare_exchange(ARMED, OPEN, SeqCst, SeqCst).is_ok();
    if is_first && access.reads && KOKKOS_KERNELS.load(SeqCst) == 0 && slot.needs_sync() {
        slot.record_stack(access.instruction);
        slot.state.store(OPEN_WITH_FAULT, SeqCst);
        HAS_FAULTS.store(true, SeqCst);
    }
    open(pages)
}

impl Slot {
    /// Empty if the slot is free, or changes hands meanwhile.
    fn pages(&self) -> Range<usize> {
        let (end, start) = (self.end.load(SeqCst), self.start.load(SeqCst));
        if self.end.load(SeqCst) == end { start..end } else { 0..0 }
    }

    fn side(&self) -> Side {
        Side::BOTH[usize::from(self.side.load(Relaxed))]
    }

    fn needs_sync(&self) -> bool {
        let flags = self.flags.load(SeqCst);
        flags == 0 || Flags(flags).need_sync(self.side())
    }

    fn record_stack(&self, instruction: usize) {
        self.frames.iter().for_each(|frame| frame.store(0, Relaxed));
        // Like the other frames, it points past the start of its instruction.
        self.frames[0].store(instruction + 1, Relaxed);
        if is_on_a_small_stack() {
            return;
        }
        let (mut callers, mut is_past_handler) = (self.frames[1..].iter(), false);
        stack::walk(|address| {
            if !is_past_handler {
                is_past_handler = address == instruction;
                return true;
            }
            callers.next().map(|frame| frame.store(address, Relaxed)).is_some()
        });
    }
}

fn is_on_a_small_stack() -> bool {
    // SAFETY: zero is valid for `stack_t`, and the call only asks.
    let stack = unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &mut stack);
        stack
    };
    stack.ss_flags & libc::SS_ONSTACK != 0 && stack.ss_size < STACK_TO_UNWIND
}
