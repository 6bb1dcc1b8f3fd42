//! Gives the frames and gaps of a thread their samples.

use super::{Thread, Timed};
use crate::trail::Place;
use kokkoscope_common::clock::ticks;

impl Thread {
    #[inline(always)]
    pub(super) fn is_sample_due(&self, now: u64) -> bool {
        now >= self.next_sample
    }

    /// For the gap that ends now. It returns the time after its own work.
    #[cold]
    #[inline(never)]
    pub(super) fn sample_gap(&mut self, row: u32, now: u64) -> u64 {
        if let Some(sampler) = &mut self.sampler {
            sampler.read_counters(Place::Gap(row), self.gaps.running().1, now);
            self.next_sample = sampler.next_time();
        }
        ticks()
    }

    /// For the outermost kernel, copy, fence or MPI call. Its caller is still on the stack.
    #[cold]
    #[inline(never)]
    pub(super) fn sample_work(&mut self, Timed { node, start, .. }: Timed, now: u64) {
        if let Some((sampler, unwinder)) = self.sampler.as_mut().zip(self.unwinder.as_mut()) {
            sampler.read_counters(Place::Frame(node), start, now);
            sampler.add_call(node, start, now, || unwinder.here());
            self.next_sample = sampler.next_time();
        }
    }
}
