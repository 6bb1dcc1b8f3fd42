//! What the recorder does with the news and the records of device timing.

use super::Recorder;
use crate::gpu::Launch;
use crate::row::Spot;
use kokkoscope_common::clock::ticks;
use kokkoscope_common::{Label, lock};
use kokkoscope_gpu::{Consumer, DeviceTimer, Operation};
use kokkoscope_profile::Slice;
use std::sync::atomic::Ordering::Relaxed;

impl Consumer for Recorder {
    type Launch = Launch;

    fn timer(&self) -> &DeviceTimer<Launch> {
        &self.device_timer
    }

    fn connected(&self) -> bool {
        self.may_go_fast.store(false, Relaxed);
        self.is_in_window.store(true, Relaxed);
        self.frames.visit(|thread, _| thread.enter_window(self.is_detailed, ticks()));
        self.is_detailed
    }

    #[inline]
    fn launching(&self, _: u32) -> Option<Launch> {
        self.frames.with(|thread, stack| {
            thread.trail.iter_mut().for_each(|trail| trail.launching());
            let (site, owns_work) = thread.site(stack);
            Launch { site, ticks: ticks(), owns_work, is_in_window: thread.is_in_window }
        })
    }

    fn allocating(&self, begins: bool) {
        self.frames.with(|thread, _| thread.trail.as_mut().map(|trail| trail.allocating(begins, ticks())));
    }

    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Launch>, &'a Operation<Label<'a>>)>) {
        let (times, names) = &mut *lock(&self.gpu_times);
        times.add(names, self.clock.read(), work);
        if let Some(idle) = times.idle.as_mut().filter(|idle| idle.is_full()) {
            self.frames.visit(|thread, _| {
                _ = thread.trail.as_mut().map(|it| idle.extend_trail(thread.index, it.take()))
            });
            idle.settle_older_half();
        }
    }

    fn window(&self, opens: bool) {
        let ((times, _), mut counts) = (&mut *lock(&self.gpu_times), Vec::<(Spot, Slice)>::new());
        self.is_in_window.store(opens, Relaxed);
        self.frames.visit(|thread, _| {
            counts.extend(thread.counts());
            if let Some((idle, mut trail)) = times.idle.as_mut().zip(thread.trail.take()) {
                idle.extend_trail(thread.index, trail.take());
            }
            if opens { thread.enter_window(self.is_detailed, ticks()) } else { thread.is_in_window = false }
        });
        if opens {
            times.open_window(&counts, false);
        } else {
            times.windows.close(&counts, ticks());
        }
    }
}
