//! Takes the sample that is due when a frame or gap ends.

use super::{OpenCall, Thread};
use crate::row::Row;

impl Thread {
    #[inline(always)]
    pub(super) fn is_sample_due(&self, now: u64) -> bool {
        now >= self.next_sample
    }

    /// Samples the gap that ends now. Returns the time after the sample.
    #[cold]
    #[inline(never)]
    pub(super) fn sample_gap(&mut self, row: u32, now: u64) -> u64 {
        let Some(sampler) = &mut self.sampler else { return now };
        let start = self.gaps.running().1;
        let later = sampler.run_if_due(now, |sampler| sampler.read_counters(Row::Gap(row), start, now));
        self.next_sample = sampler.next_time();
        later
    }

    /// Samples the work that ends now, while its caller is still on the stack. Work inside other work is not
    /// sampled. Returns the time after the sample.
    #[cold]
    #[inline(never)]
    pub(super) fn sample_work(&mut self, OpenCall { node, start, .. }: OpenCall, now: u64) -> u64 {
        let (Some(sampler), Some(unwinder), 1) = (&mut self.sampler, &mut self.unwinder, self.open_work)
        else {
            return now;
        };
        let later = sampler.run_if_due(now, |sampler| {
            sampler.read_counters(Row::Frame(node), start, now);
            sampler.add_call(node, start, now, || unwinder.here());
        });
        self.next_sample = sampler.next_time();
        later
    }
}
