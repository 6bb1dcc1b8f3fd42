//! State that each thread has to itself, and that a report can still read.

#![allow(unsafe_code)]

use crate::runtime::entry::{self, this_thread};
use crate::{lock, warnings};
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// What one thread keeps in a [`PerThread`].
pub trait ThreadState: Send + 'static {
    /// A fresh state. `index` counts the states from 0.
    fn new(index: usize) -> Self;

    /// The thread has ended. The state stays, and the next new thread takes it over.
    fn thread_ended(&mut self) {}
}

/// What a [`PerThread`] asks of its states when threads end and start.
pub(crate) trait Reusable {
    fn thread_ended(&mut self);

    /// Whether the state of an ended thread should wait, and not be taken over yet.
    fn is_still_needed(&self) -> bool {
        false
    }

    fn thread_replaced(&mut self) {}
}

impl<T: ThreadState> Reusable for T {
    fn thread_ended(&mut self) {
        ThreadState::thread_ended(self);
    }
}

/// One `T` for each running thread, reached without contention.
///
/// Unlike a `thread_local!`, the states outlive their threads, so a report that is written during
/// process exit has them all. Memory grows with the number of threads alive at once.
pub struct PerThread<T> {
    key: libc::pthread_key_t,
    slots: Mutex<Vec<Arc<Slot<T>>>>,
    /// A cache of slots, indexed by a hash of the thread. It is faster than `pthread_getspecific`.
    cache: [AtomicPtr<Slot<T>>; 256],
}

/// At most this many states of ended threads are kept from new threads because they are still needed.
const MAX_WAITING: usize = 256;
const FREE: u8 = 0;
const HELD_BY_OWNER: u8 = 1;
const HELD_BY_VISITOR: u8 = 2;
/// A thread that crashed inside a callback never lets go of its state.
const VISITOR_TIMEOUT: Duration = Duration::from_secs(2);

#[repr(align(128))]
struct Slot<T> {
    holder: AtomicU8,
    /// [`this_thread`] of its owner, or 0.
    owner: AtomicUsize,
    state: UnsafeCell<T>,
}

// SAFETY: `state` is reached only while `holder` is held.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    /// Takes the state, or says who has it.
    #[inline(always)]
    fn try_hold(&self, holder: u8) -> Result<Held<'_, T>, u8> {
        self.holder.compare_exchange(FREE, holder, Acquire, Relaxed).map(|_| Held(self))
    }

    /// Waits until a visitor lets go. `None` if the owner holds the state already, as when a signal handler sends an
    /// event.
    #[cold]
    fn hold_after_visitor(&self) -> Option<Held<'_, T>> {
        loop {
            match self.try_hold(HELD_BY_OWNER) {
                Ok(held) => return Some(held),
                Err(HELD_BY_OWNER) => return None,
                Err(_) => std::thread::sleep(Duration::from_micros(20)),
            }
        }
    }

    fn hold_as_visitor(&self) -> Option<Held<'_, T>> {
        let start = Instant::now();
        while start.elapsed() < VISITOR_TIMEOUT {
            if let Some(held) = (0..200).find_map(|_| self.try_hold(HELD_BY_VISITOR).ok()) {
                return Some(held);
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        None
    }
}

struct Held<'a, T>(&'a Slot<T>);

impl<T> Held<'_, T> {
    #[inline(always)]
    fn state(&mut self) -> &mut T {
        // SAFETY: there is one `Held` for a slot at a time.
        unsafe { &mut *self.0.state.get() }
    }
}

impl<T> Drop for Held<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.holder.store(FREE, Release);
    }
}

impl<T: ThreadState> PerThread<T> {
    /// Runs `work` on this thread's state. `None` if the call interrupted another on this thread.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.with_made(T::new, work)
    }

    /// Runs `work` on every state in turn, pausing its thread meanwhile. Do not call it inside [`with`](Self::with).
    pub fn visit(&self, work: impl FnMut(&mut T)) {
        self.visit_all(work);
    }
}

#[allow(private_bounds, reason = "these methods are the crate's own")]
impl<T: Reusable> PerThread<T> {
    pub(crate) fn empty() -> Self {
        let mut key = 0;
        // SAFETY: `key` is valid for writing, and `vacate` takes what `adopt_slot` stores.
        let error = unsafe { libc::pthread_key_create(&mut key, Some(Self::vacate)) };
        assert_eq!(error, 0, "the process has no thread-local key left");
        Self { key, slots: Mutex::default(), cache: std::array::from_fn(|_| AtomicPtr::default()) }
    }

    #[inline(always)]
    pub(crate) fn with_made<R>(
        &self,
        make: impl Fn(usize) -> T,
        work: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        let slot = self.cached_slot().unwrap_or_else(|| self.own_slot(make));
        let mut held = match slot.try_hold(HELD_BY_OWNER) {
            Ok(held) => held,
            Err(_) => slot.hold_after_visitor()?,
        };
        Some(work(held.state()))
    }

    /// Runs `work` on this thread's state, unless that would need a search or a wait.
    #[inline(always)]
    pub(crate) fn with_if_cached<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        Some(work(self.cached_slot()?.try_hold(HELD_BY_OWNER).ok()?.state()))
    }

    #[inline(always)]
    fn cache_entry(&self) -> &AtomicPtr<Slot<T>> {
        &self.cache[this_thread().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56]
    }

    #[inline(always)]
    fn cached_slot(&self) -> Option<&Slot<T>> {
        // SAFETY: the cache and the key each hold null, or a slot that `self.slots` keeps alive.
        unsafe { self.cache_entry().load(Acquire).as_ref() }
            .filter(|it| it.owner.load(Relaxed) == this_thread())
    }

    pub(crate) fn visit_all(&self, mut work: impl FnMut(&mut T)) {
        let slots = lock(&self.slots).clone();
        for slot in slots {
            match slot.hold_as_visitor() {
                Some(mut held) => work(held.state()),
                None => warnings::once("a thread stopped inside the tool; its events are left out"),
            }
        }
    }

    #[cold]
    fn own_slot(&self, make: impl Fn(usize) -> T) -> &Slot<T> {
        let cache_entry = self.cache_entry();
        // SAFETY: see `cached_slot`.
        let [own, other] = unsafe {
            [libc::pthread_getspecific(self.key).cast(), cache_entry.load(Acquire)].map(|it| it.as_ref())
        };
        let slot = own.unwrap_or_else(|| self.adopt_slot(make));
        // Two live threads must not take turns at one entry of the cache.
        if other.is_none_or(|other| other.owner.load(Relaxed) == 0) {
            cache_entry.store(std::ptr::from_ref(slot).cast_mut(), Release);
        }
        slot
    }

    #[cold]
    fn adopt_slot(&self, make: impl Fn(usize) -> T) -> &Slot<T> {
        let mut slots = lock(&self.slots);
        let vacant: Vec<_> = (0..slots.len()).filter(|&at| slots[at].owner.load(Acquire) == 0).collect();
        let mut index = slots.len();
        for &at in &vacant {
            if let Some(mut held) = slots[at].hold_as_visitor()
                && (vacant.len() > MAX_WAITING || !held.state().is_still_needed())
            {
                held.state().thread_replaced();
                index = at;
                break;
            }
        }
        if index == slots.len() {
            let state = UnsafeCell::new(make(index));
            slots.push(Arc::new(Slot { holder: AtomicU8::new(FREE), owner: AtomicUsize::new(0), state }));
        }
        slots[index].owner.store(this_thread(), Relaxed);
        let slot = Arc::into_raw(Arc::clone(&slots[index]));
        // SAFETY: the key is live, and `self.slots` keeps the slot alive as long as `self`.
        unsafe {
            libc::pthread_setspecific(self.key, slot.cast());
            &*slot
        }
    }

    unsafe extern "C" fn vacate(slot: *mut c_void) {
        // SAFETY: this is the reference that `adopt_slot` gave to the ending thread.
        let slot = unsafe { Arc::from_raw(slot.cast::<Slot<T>>()) };
        entry::enter(move || {
            if !entry::is_forked_child()
                && let Some(mut held) = slot.hold_after_visitor()
            {
                held.state().thread_ended();
                slot.owner.store(0, Release);
            }
        });
    }
}

impl<T: ThreadState> Default for PerThread<T> {
    fn default() -> Self {
        Self::empty()
    }
}

impl<T> Drop for PerThread<T> {
    fn drop(&mut self) {
        // SAFETY: the key is live, and nothing uses it after this.
        unsafe { libc::pthread_key_delete(self.key) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Count(u64);

    impl ThreadState for Count {
        fn new(_: usize) -> Self {
            Self(0)
        }
    }

    #[test]
    fn ended_threads_keep_their_counts_and_hand_their_state_on() {
        let counts = PerThread::<Count>::default();
        for _ in 0..100 {
            std::thread::scope(|scope| scope.spawn(|| counts.with(|count| count.0 += 1)).join().unwrap());
        }
        let mut seen = Vec::new();
        counts.visit(|count| seen.push(count.0));
        assert_eq!(seen, [100]);
    }

    #[test]
    fn a_call_inside_a_call_is_refused_rather_than_stuck() {
        let counts = PerThread::<Count>::default();
        assert_eq!(counts.with(|_| counts.with(|_| ())), Some(None));
    }
}
