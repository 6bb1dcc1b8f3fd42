//! Gives the frames and gaps of a thread their samples.

use super::{Thread, Timed};
use crate::gaps::{LOOK_FACTOR, LOOKS_IN_A_ROW};
use crate::trail::Place;
use kokkoscope_callsite::Unwinder;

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

    /// The first allocation of a label is often in the set-up, so its stack is taken again as their number grows.
    #[cold]
    #[inline(never)]
    pub(super) fn look_at_allocation(&mut self, node: u32) {
        let node = self.tree.node(node);
        let Some(stack) = self.unwinder.as_mut().and_then(Unwinder::here) else {
            return node.calls_to_look = u64::MAX;
        };
        // A stack that the latest looks in a row lack belongs to a new part of the run, which gets looks of its own.
        if node.looks.len() == LOOKS_IN_A_ROW as usize && !node.looks.contains(&stack) {
            node.looks.clear();
        }
        if node.looks.len() < LOOKS_IN_A_ROW as usize {
            node.looks.push(stack);
        }
        node.stack = Some(stack);
        let is_last = node.looks.len() == LOOKS_IN_A_ROW as usize;
        node.calls_to_look = if is_last { node.tally.sum().calls.saturating_mul(LOOK_FACTOR - 1) } else { 1 };
    }
}
