//! Passes the notifications and the records of device timing to the threads and to the GPUs' times.

use super::Recorder;
use crate::gpu::Launch;
use crate::row::ThreadRow;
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
            if let Some(trace) = &mut thread.trace {
                trace.launching();
            }
            let (thread_node, owns_work) = thread.open_frame(stack);
            Launch { thread_node, ticks: ticks(), owns_work, is_in_window: thread.is_in_window }
        })
    }

    fn allocating(&self, begins: bool) {
        self.frames.with(|thread, _| {
            if let Some(trace) = &mut thread.trace {
                trace.allocating(begins, ticks());
            }
        });
    }

    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Launch>, &'a Operation<Label<'a>>)>) {
        let (times, names) = &mut *lock(&self.gpu_times);
        times.add(names, self.clock.read(), work);
        if let Some(idle) = times.idle.as_mut().filter(|idle| idle.is_full()) {
            self.frames.visit(|thread, _| {
                if let Some(trace) = &mut thread.trace {
                    idle.extend_trace(thread.index, trace.take());
                }
            });
            idle.attribute_older_half();
        }
    }

    fn window(&self, opens: bool) {
        let ((times, _), mut counts) = (&mut *lock(&self.gpu_times), Vec::<(ThreadRow, Slice)>::new());
        self.is_in_window.store(opens, Relaxed);
        self.frames.visit(|thread, _| {
            counts.extend(thread.counts());
            if let Some((idle, mut trace)) = times.idle.as_mut().zip(thread.trace.take()) {
                idle.extend_trace(thread.index, trace.take());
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
