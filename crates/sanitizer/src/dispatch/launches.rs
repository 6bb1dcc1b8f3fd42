//! Begins and ends kernels, launches and iterations, and hands their conflicts to the rules.

use crate::call_site::CallSite;
use crate::engine::{Engine, RunningLaunch, Thread};
use crate::events::{Instance, KernelName, Launch, Space};
use crate::happens_before::history::Record;
use crate::happens_before::recorder::{Earlier, Recorder};
use crate::happens_before::sampling::Coverage;
use crate::rules::missing_fence::Accessor;
use kokkoscope_callsite::Stack;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

impl Engine {
    pub fn begin_kernel(&mut self, thread: &mut Thread, name: KernelName) {
        if !name.is_of_kokkos() {
            self.link_manual_mirrors(|_| true);
        }
        thread.kernel = Some(Arc::new(name));
        let site = Arc::new(CallSite {
            stack: Stack::here(),
            kernel: thread.kernel.clone(),
            region: thread.region(),
        });
        self.host_kernel = Some((site.clone(), thread.resizes > 0));
        thread.launch_site = Some(site);
    }

    pub fn end_kernel(&mut self, thread: &mut Thread) {
        (self.host_kernel, thread.kernel) = (None, None);
    }

    pub fn enter_device(&mut self, thread: &mut Thread, launch: Launch) {
        self.host_kernel = None;
        self.kernels += u64::from(thread.kernel.is_some());
        thread.running = Some(self.begin_launch(thread, &launch));
        thread.launch = Some(Box::new(launch));
    }

    pub fn leave_device(&mut self, thread: &mut Thread) {
        self.end_launch(thread);
        // The kernel is cleared here too, since Kokkos does not end a kernel that throws.
        (thread.launch, thread.kernel, thread.kernel_heap) = Default::default();
    }

    fn begin_launch(&mut self, thread: &Thread, launch: &Launch) -> Box<RunningLaunch> {
        let site = thread
            .launch_site
            .clone()
            .filter(|_| thread.kernel.is_some())
            .unwrap_or_else(|| self.call_site(thread));
        let types = site.kernel.as_ref().map(|it| (&it.functor, &it.tag));
        let kernel = BuildHasherDefault::<DefaultHasher>::default().hash_one((site.stack.digest(), types));
        let is_copy_or_fill = site.kernel.as_ref().is_some_and(|it| it.is_of_kokkos());
        if !is_copy_or_fill {
            self.check_retry(kernel);
        }
        let mut plan = self.sampling.begin(kernel, is_copy_or_fill, self.bytes_of_views);
        if self.watch_what_others_use(launch.instance) {
            // Only a launch that is checked for races learns whether two instances store the same value.
            (plan.coverage, plan.after_budget) =
                (plan.coverage.max(Coverage::Written), plan.after_budget.max(Coverage::Written));
        }
        if self.new_records * size_of::<Record>() > plan.room / 2 {
            self.forget_records();
        }
        let first_step = self.enqueue(launch.instance, Some(&site));
        let mut running = Box::new(RunningLaunch::new(launch, site, kernel, first_step, plan));
        running.recorder.new_records = self.new_records;
        if running.recorder.checks_races {
            for block in self.sampling.kernels[&kernel]
                .written
                .iter()
                .filter_map(|&it| self.live_block_with(&(it..it)))
            {
                running.note_written(block);
            }
        }
        running
    }

    /// Makes all accesses trap on the blocks that other instances or messages use. Returns whether another instance has
    /// kernels queued.
    fn watch_what_others_use(&mut self, own: Instance) -> bool {
        if self.messages.is_empty() && self.queues.0.iter().all(|(id, queue)| *id == own || !queue.is_busy())
        {
            return false;
        }
        let mut has_any_kernels = false;
        for block in self.busy.clone().into_iter().filter(|it| !it.is_freed()) {
            let pending = &self.entry(&block).pending;
            let has_kernels = pending.busy_histories(&self.queues, Some(own)).next().is_some();
            if has_kernels || pending.busy_spans(&self.queues, Some(own)).next().is_some() {
                self.note_exchanged(&block);
            }
            has_any_kernels |= has_kernels;
        }
        has_any_kernels
    }

    fn end_launch(&mut self, thread: &mut Thread) {
        let Some(mut running) = thread.running.take() else { return };
        running.end_step(true);
        self.check_iteration(thread, &mut running);
        self.report_deferred_races(&mut running);
        self.report_deferred_reads();
        for block in running.written.values().filter(|it| !it.is_freed() && it.space != Space::Shared) {
            block.set_trapping(self.entry(block).pending.is_exchanged);
        }
        let Recorder { schedule, accesses, new_records, .. } = running.recorder;
        if let Some(queue) = self.queues.0.get_mut(&running.instance) {
            queue.next = queue.next.max(schedule.step + 1);
        }
        self.new_records = new_records;
        self.sampling.end(running.kernel, accesses);
        self.sampling.not_fully_checked +=
            u64::from(!running.is_fully_checked && running.site.kernel.is_some());
        if schedule.step > running.first_step {
            let targets =
                running.targets.all.iter().filter(|it| it.instruction.kind.is_write() && !it.is_scratch);
            self.sampling.kernels.entry(running.kernel).or_default().written =
                targets.map(|it| it.range.start).collect();
        }
    }

    pub(crate) fn report_conflicts(&mut self, thread: &mut Thread, running: &mut RunningLaunch) {
        let conflicts = std::mem::take(&mut running.recorder.conflicts);
        for conflict in &conflicts {
            let target = &running.targets.all[conflict.target as usize];
            if let Earlier::Queued(queued) = &conflict.earlier {
                let accessor = Accessor::Kernel(&target.instruction, running);
                self.report_missing_fence(thread, Some(&target.block), conflict.address, &accessor, queued);
            }
        }
        self.report_races(running, &conflicts);
    }

    pub(crate) fn check_iteration(&mut self, thread: &mut Thread, running: &mut RunningLaunch) {
        self.report_conflicts(thread, running);
        if running.recorder.schedule.team.is_some() {
            self.check_team_loops(running);
            if let Some(missed) = running.variables.end_team() {
                self.report_private_variable(running, &missed);
            }
            self.report_deferred_reads();
        }
        if running.is_out_of_room() {
            self.forget_records();
            running.is_fully_checked = false;
            running.recorder.schedule.forget();
            (running.recorder.new_records, running.recorder.release_acquire) = Default::default();
        }
    }
}
