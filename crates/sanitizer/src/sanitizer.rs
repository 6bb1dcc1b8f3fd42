//! The lock around the engine, and the accesses that get by without it.

use crate::engine::Engine;
use crate::memory::union;
use crate::thread::{Access, Agent, Kind, Thread};
use kokkoscope_common::lock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

pub struct Sanitizer {
    engine: Mutex<Engine>,
    /// The engine's, for threads that do not hold the lock.
    generation: AtomicU64,
}

impl Sanitizer {
    pub fn new(engine: Engine) -> Self {
        Self { engine: Mutex::new(engine), generation: 0.into() }
    }

    /// For accesses, and for work that changes no allocation, link or mark.
    pub fn lock(&self) -> MutexGuard<'_, Engine> {
        lock(&self.engine)
    }

    /// For an event of the fake GPU. Verdicts that wait for the thread's next accesses are due first.
    pub fn lock_for_event(&self, thread: &mut Thread) -> MutexGuard<'_, Engine> {
        let mut engine = self.lock();
        engine.end_waiting(thread);
        engine.generation += 1;
        self.generation.store(engine.generation, Relaxed);
        engine
    }

    /// Takes the first write to each byte after a copy, which is by far the most frequent trap, and a kernel's
    /// use of its own heap.
    /// Returns false if the access needs the engine.
    #[inline]
    pub fn take_without_lock(&self, thread: &Thread, access: &Access) -> bool {
        if thread.has_allocated(access.bytes.start) && !thread.is_waiting() {
            return true;
        }
        let (Kind::Write, Agent::Code(instruction), false) = (access.kind, access.agent, thread.is_waiting())
        else {
            return false;
        };
        let cached = thread.cached(instruction, self.generation.load(Relaxed));
        let Some((block, links, origin)) = cached.and_then(|it| it.writes.as_ref()) else { return false };
        let is_plain =
            block.holds(&access.bytes) && union(block.states(access.bytes.clone())) & thread.forbidden() == 0;
        if is_plain {
            links.write(block, access.bytes.clone(), || *origin);
        }
        is_plain
    }
}
