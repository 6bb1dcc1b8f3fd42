//! A private copy of the world, for use inside the callback of [`Mpi::call_at_finalize`] only.
//!
//! Every operation polls, and fails once the time is up. MPI may then still write to its
//! handles and buffers, so those are leaked.

#![allow(unsafe_code)]

use crate::library::{Handle, Mpi, Transfer};
use std::ffi::c_int;
use std::time::{Duration, Instant};

pub struct Channel<'a> {
    mpi: &'a Mpi,
    communicator: &'static mut Handle,
    tag: c_int,
    since: Instant,
    limit: Duration,
}

impl<'a> Channel<'a> {
    /// The ranks have `limit` to arrive, and as long again for all their messages.
    pub fn open(mpi: &'a Mpi, tag: u16, limit: Duration) -> Option<Self> {
        let (communicator, mut request) = (Box::leak(Box::<Handle>::default()), Handle::default());
        // SAFETY: MPI works in the callback, and the new handle's place is never freed.
        let started = unsafe { (mpi.call.comm_idup)(mpi.world, communicator, &mut request) } == 0;
        let channel = Self { mpi, communicator, tag: tag.into(), since: Instant::now(), limit };
        (started && channel.complete(&mut request)).then(|| Self { since: Instant::now(), ..channel })
    }

    fn complete(&self, request: &mut Handle) -> bool {
        let (test, mut done) = (self.mpi.call.test, 0);
        // SAFETY: the request is active.
        while unsafe { test(request, &mut done, &mut [0; 16]) } == 0
            && done == 0
            && self.since.elapsed() < self.limit
        {
            // Sleeping lets the ranks that share this core run.
            std::thread::sleep((self.since.elapsed() / 16).min(Duration::from_millis(1)));
        }
        done != 0
    }

    /// Returns whether the message was sent in time.
    pub fn send(&self, rank: u32, message: Vec<u8>) -> bool {
        let Ok(length) = c_int::try_from(message.len()) else { return false };
        let send = |bytes| self.transfer(self.mpi.call.isend, rank, bytes, false).is_some();
        send(length.to_le_bytes().into()) && send(message)
    }

    pub fn receive(&self, rank: u32) -> Option<Vec<u8>> {
        let receive = |length| self.transfer(self.mpi.call.irecv, rank, vec![0; length], true);
        receive(c_int::from_le_bytes(receive(size_of::<c_int>())?.try_into().ok()?).try_into().ok()?)
    }

    fn transfer(&self, start: Transfer, rank: u32, mut buffer: Vec<u8>, receives: bool) -> Option<Vec<u8>> {
        let (data, length, mut request) = (buffer.as_mut_ptr(), buffer.len() as c_int, Handle::default());
        // SAFETY: the buffer has that length, and outlives the request or is leaked.
        unsafe {
            let status =
                start(data, length, self.mpi.byte, rank as _, self.tag, *self.communicator, &mut request);
            if status != 0 || self.complete(&mut request) {
                return (status == 0).then_some(buffer);
            }
            // `MPI_Finalize` may wait for a receive that is left active.
            if receives {
                (self.mpi.call.cancel)(&mut request);
            }
        }
        std::mem::forget(buffer);
        None
    }

    pub fn close(self) {
        // SAFETY: the communicator is ours, and has no active request.
        unsafe { (self.mpi.call.comm_free)(self.communicator) };
    }
}
