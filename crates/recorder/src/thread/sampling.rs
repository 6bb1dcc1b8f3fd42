//! Gives the frames and gaps of a thread their samples.

use super::{Thread, Timed};
use crate::row::Place;

impl Thread {
    #[inline(always)]
    pub(super) fn is_sample_due(&self, now: u64) -> bool {
        now >= self.next_sample
    }

    /// For the gap that ends now. It returns the time after its own work.
    #[cold]
    #[inline(never)]
    pub(super) fn sample_gap(&mut self, row: u32, now: u64) -> u64 {
        let Some(sampler) = &mut self.sampler else { return now };
        let start = self.gaps.running().1;
        let later = sampler.wake(now, |sampler| sampler.read_counters(Place::Gap(row), start, now));
        self.next_sample = sampler.next_time();
        later
    }

    /// The same for a kernel, copy, fence or MPI call, whose caller is still on the stack. Only the outermost counts.
    #[cold]
    #[inline(never)]
    pub(super) fn sample_work(&mut self, Timed { node, start, .. }: Timed, now: u64) -> u64 {
        let (Some(sampler), Some(unwinder), 1) = (&mut self.sampler, &mut self.unwinder, self.open_work)
        else {
            return now;
        };
        let later = sampler.wake(now, |sampler| {
            sampler.read_counters(Place::Frame(node), start, now);
            sampler.add_call(node, start, now, || unwinder.here());
        });
        self.next_sample = sampler.next_time();
        later
    }
}
