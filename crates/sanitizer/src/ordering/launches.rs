//! Begins and ends a launch, gives its recorder what that lacks, and hands its conflicts to the checks.

use crate::allocation::Space;
use crate::block::Block;
use crate::checks::fences::User;
use crate::engine::Engine;
use crate::order::history::{History, Mark};
use crate::order::queues::Instance;
use crate::order::recorder::{Earlier, Recorder};
use crate::order::running::Running;
use crate::order::sampling::Depth;
use crate::order::targets::Target;
use crate::thread::{Access, Launch, Thread};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl Engine {
    pub(crate) fn begin_order(&mut self, thread: &Thread, launch: &Launch) -> Box<Running> {
        let site = thread
            .launch_site
            .clone()
            .filter(|_| thread.kernel.is_some())
            .unwrap_or_else(|| self.here(thread));
        let types = site.kernel.as_ref().map(|it| (&it.functor, &it.tag));
        let kernel = BuildHasherDefault::<DefaultHasher>::default().hash_one((site.stack.digest(), types));
        let is_copy_or_fill = site.kernel.as_ref().is_some_and(|it| it.is_of_kokkos());
        if !is_copy_or_fill {
            self.judge_retry(kernel);
        }
        let mut plan = self.sampling.begin(kernel, is_copy_or_fill, self.bytes_of_views);
        if self.watch_what_others_use(launch.instance) {
            // Only such a launch learns whether two instances store one value.
            (plan.depth, plan.then) = (plan.depth.max(Depth::Written), plan.then.max(Depth::Written));
        }
        if self.new_marks * size_of::<Mark>() > plan.room / 2 {
            self.forget_marks();
        }
        let first_step = self.enqueue(launch.instance, Some(&site));
        let mut running = Box::new(Running::new(launch, site, kernel, first_step, plan));
        running.recorder.new_marks = self.new_marks;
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

    /// Returns whether another instance has kernels queued.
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

    pub(crate) fn end_order(&mut self, thread: &mut Thread) {
        let Some(mut running) = thread.running.take() else { return };
        running.end_step(true);
        self.judge_iteration(thread, &mut running);
        self.report_held_races(&mut running);
        self.report_held_reads();
        for block in running.written.values().filter(|it| !it.is_freed() && it.space != Space::Shared) {
            block.set_trapping(self.entry(block).pending.is_exchanged);
        }
        let Recorder { schedule, accesses, new_marks, .. } = running.recorder;
        self.queues
            .0
            .entry(running.instance)
            .and_modify(|queue| queue.next = queue.next.max(schedule.step + 1));
        self.new_marks = new_marks;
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

    /// Records an access of a kernel whose target is not at hand.
    pub(crate) fn record(&mut self, thread: &Thread, running: &mut Running, access: &Access) -> Option<u8> {
        let block = self.live_block_with(&access.bytes).filter(|it| it.space != Space::Host)?;
        let instruction = self.instruction(thread, running.kernel, access, &block.label)?;
        let (targets, own) = (&mut running.targets, Some(running.instance));
        let number = *targets
            .numbers
            .entry((instruction.number, block.range.start))
            .or_insert(targets.all.len() as u32);
        if number as usize == targets.all.len() {
            let history = self.history(&block, running.instance);
            history.last_launch.store(running.first_step, Relaxed);
            let pending = &self.entry(&block).pending;
            let rival_histories = Vec::from_iter(
                pending.busy_histories(&self.queues, own).map(|(it, first)| (it.clone(), first)),
            );
            let rival_spans = Vec::from_iter(pending.busy_spans(&self.queues, own).cloned());
            targets.all.push(Target {
                code: access.agent.instruction()?,
                range: block.range.clone(),
                block: block.clone(),
                instruction,
                history,
                is_always_recorded: pending.is_exchanged || block.space == Space::Shared,
                is_scratch: block.space == Space::Scratch,
                has_rivals: rival_histories.len() + rival_spans.len() > 0,
                rival_histories,
                rival_spans,
                reads: Default::default(),
            });
            if running.recorder.checks_races && (access.kind.is_write() || block.space == Space::Scratch) {
                running.note_written(block);
            }
        }
        running.targets.make_recent(number);
        running.record(access)
    }

    fn history(&mut self, block: &Arc<Block>, instance: Instance) -> Arc<History> {
        if block.space != Space::Scratch {
            self.list_as_busy(block, true);
        }
        let histories = &mut self.entry_mut(block).pending.histories;
        let position = histories.iter().position(|it| it.instance == instance).unwrap_or(histories.len());
        if position == histories.len() {
            histories.push(Arc::new(History::new(block, instance)));
        }
        histories[position].clone()
    }

    pub(crate) fn judge_conflicts(&mut self, thread: &mut Thread, running: &mut Running) {
        let conflicts = std::mem::take(&mut running.recorder.conflicts);
        for conflict in &conflicts {
            let target = &running.targets.all[conflict.target as usize];
            if let Earlier::Queued(rival) = &conflict.earlier {
                let user = User::Kernel(&target.instruction, running);
                self.report_missing_fence(thread, Some(&target.block), conflict.address, &user, rival);
            }
        }
        self.report_races(running, &conflicts);
    }

    pub(crate) fn judge_iteration(&mut self, thread: &mut Thread, running: &mut Running) {
        self.judge_conflicts(thread, running);
        if running.recorder.schedule.team.is_some() {
            self.check_team_loops(running);
            if let Some(loss) = running.variables.end_team() {
                self.report_private_variable(running, &loss);
            }
            self.report_held_reads();
        }
        if running.is_out_of_room() {
            self.forget_marks();
            running.is_fully_checked = false;
            running.recorder.schedule.forget();
            (running.recorder.new_marks, running.recorder.guards) = Default::default();
        }
    }

    fn forget_marks(&mut self) {
        let entries =
            self.entries_mut().filter(|it| !it.pending.is_exchanged && it.block.space != Space::Shared);
        entries.for_each(|it| it.pending.histories.iter().for_each(|it| it.forget()));
        self.new_marks = 0;
    }
}
