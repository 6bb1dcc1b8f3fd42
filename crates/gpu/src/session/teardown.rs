//! Brings all threads into `cuptiFinalize` together.
//!
//! CUPTI may wait in that call for the other threads that use CUDA. Its manual has each of them enter it too,
//! at the exit of a driver call, and forbids any other use of CUPTI until all have left.

use crate::cuda::cupti::{Cupti, Status};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};

#[derive(Default)]
pub struct Teardown {
    is_requested: AtomicBool,
    threads_inside: AtomicU32,
    has_succeeded: AtomicBool,
    error: AtomicI32,
}

impl Teardown {
    /// Starts a teardown and takes part in it. Call at the exit of a driver call, on one thread.
    pub fn start(&self, cupti: &Cupti) {
        self.has_succeeded.store(false, SeqCst);
        self.is_requested.store(true, SeqCst);
        self.join(cupti);
        self.is_requested.store(false, SeqCst);
    }

    #[inline]
    pub fn is_requested(&self) -> bool {
        self.is_requested.load(SeqCst)
    }

    /// Takes part in a teardown that is under way. Call at the exit of a driver call.
    #[cold]
    pub fn join(&self, cupti: &Cupti) {
        // A thread is counted first, so that none can enter after `outcome` has found them all gone.
        self.threads_inside.fetch_add(1, SeqCst);
        if self.is_requested() {
            match (cupti.finalize)() {
                0 => self.has_succeeded.store(true, SeqCst),
                error => self.error.store(error, SeqCst),
            }
        }
        self.threads_inside.fetch_sub(1, SeqCst);
    }

    /// Whether CUPTI has detached since `start`. `None` while a thread is still inside.
    pub fn outcome(&self) -> Option<Result<(), Status>> {
        let has_ended = self.threads_inside.load(SeqCst) == 0;
        has_ended.then(|| if self.has_succeeded.load(SeqCst) { Ok(()) } else { Err(self.error.load(SeqCst)) })
    }
}
