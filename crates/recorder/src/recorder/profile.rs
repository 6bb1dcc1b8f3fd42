//! Takes a profile of the run so far, from snapshots of the recorder's parts.

use super::{Recorder, activity};
use crate::builder::ProfileBuilder;
use crate::call_stats::TickScale;
use crate::gpu::GpuTimes;
use kokkoscope_common::boundary::snapshot_interval_ns;
use kokkoscope_common::{Occasion, lock, process};
use kokkoscope_gpu::{Coverage, EnergyMeter, uuids_in_use};
use kokkoscope_profile::{DeviceUse, Partial, Peak, Placement, Profile, Run, Stats, Timing};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

impl Recorder {
    fn timing(&self, coverage: Option<Coverage>) -> BTreeSet<Timing> {
        let on_device = coverage.map(|coverage| match coverage {
            Coverage::Whole => Timing::Device,
            Coverage::Windows => Timing::Sampled,
            Coverage::Broken => Timing::Stopped,
        });
        let fenced = self.has_fenced.load(Relaxed).then_some(Timing::Fenced);
        let methods: BTreeSet<_> = fenced.into_iter().chain(on_device).collect();
        if methods.is_empty() { [Timing::Host].into() } else { methods }
    }

    /// Returns the profile of the run so far. `open` names the open frames, which count up to now.
    pub fn profile(&self, occasion: Occasion, mut open: Vec<String>) -> Profile {
        let process_peak = Peak { bytes: process::peak_resident_bytes(), rank: self.run.ranks.first() };
        let totals = self.device_timer.collect(occasion);
        let coverage = totals.map(|totals| totals.coverage);
        let totals = totals.filter(|totals| totals.coverage != Coverage::Broken);
        let energy = totals.filter(|_| self.is_detailed).map(|_| EnergyMeter::readings()).unwrap_or_default();
        // The GPU's times and the memory are copied before the threads' trees, so that the trees have every
        // node that those refer to.
        let kept_times = lock(&self.gpu_times);
        let mut times = if totals.is_some() { kept_times.0.clone() } else { GpuTimes::new(None) };
        let (memory, mut activities) = (lock(&self.memory).snapshot(), Vec::new());
        let (mut threads, mut counts) = (Vec::new(), (coverage == Some(Coverage::Windows)).then(Vec::new));
        self.frames.visit(|thread, stack| {
            open.extend(thread.open_mpi(stack));
            activities.extend(occasion.partial_cause().and_then(|_| thread.activity(stack)));
            if let Some(counts) = &mut counts {
                counts.extend(thread.counts());
            }
            if let Some((idle, rest)) = times.idle.as_mut().zip(thread.rest_of_trace(stack)) {
                idle.extend_trace(thread.index, rest);
            }
            threads.push(thread.snapshot(stack));
        });
        drop(kept_times);
        let clock = self.clock.read();
        let scale = TickScale { reading: clock, start_ticks: self.clock.start_ticks };

        let mut builder = ProfileBuilder::new(&scale, &threads);
        times.finish(counts.as_deref(), clock.ticks, occasion != Occasion::Finalize);
        builder.add_device_times(&mut times, &energy);
        let mut profile = Profile {
            run: Run {
                threads: self.host_threads.get().copied(),
                end_unix_ns: self.run.start_unix_ns + clock.elapsed_ns,
                ..self.run.clone()
            },
            wall: Stats::of(clock.elapsed_ns),
            kernel_ns: clock.ns(threads.iter().map(|thread| thread.kernel_ticks).sum()),
            timing: self.timing(coverage),
            device: totals.map(|mut totals| {
                if counts.is_some() {
                    let estimate = (totals.busy_ns as f64 * times.extrapolation()) as u64;
                    totals.busy_ns = estimate.min(totals.devices * clock.elapsed_ns);
                }
                let idle_ns = totals.idle_ns(clock.elapsed_ns);
                DeviceUse { busy_ns: totals.busy_ns, idle_ns, dropped_records: totals.dropped_records }
            }),
            partial: occasion.partial_cause().map(|cause| Partial {
                rank: process_peak.rank,
                cause: cause.into(),
                open,
                activity: activity::representative(activities, &clock),
                interval_ns: snapshot_interval_ns(),
            }),
            process_peak,
            sections: lock(&self.sections).snapshot(&scale),
            metadata: lock(&self.metadata).clone(),
            ..Profile::default()
        };
        if let Some(start) = &self.usage_at_start {
            // The driver may be locked or gone at a signal or at the exit.
            let has_gpu_work = coverage.is_some() || self.has_fenced.load(Relaxed);
            let gpus =
                if occasion == Occasion::Finalize && has_gpu_work { uuids_in_use() } else { Vec::new() };
            profile.placements.push(Placement {
                rank: process_peak.rank,
                gpus,
                ..start.placement(&self.run.host)
            });
        }
        builder.add_usage(&mut profile);
        builder.finish(memory, &mut profile);
        profile
    }
}
