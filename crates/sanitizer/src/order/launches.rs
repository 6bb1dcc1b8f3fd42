//! Takes a launch through its iterations and the events of its teams, and hands its conflicts to the checks.

use super::Step;
use super::history::{History, Mark};
use super::instructions::Instruction;
use super::queues::Instance;
use super::recorder::{Earlier, Recorder};
use super::sampling::{Depth, EDGE, is_sampled_team};
use super::schedule::Schedule;
use super::targets::{Target, Targets};
use super::team::TeamEvent;
use crate::allocation::Space;
use crate::block::Block;
use crate::checks::divergence::Attendance;
use crate::checks::fences::User;
use crate::checks::private_variables::Variables;
use crate::checks::races::Held;
use crate::engine::Engine;
use crate::site::Site;
use crate::thread::{Access, Launch, Thread};
use hashbrown::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Marks may take this much, or a quarter of what the views do. Then the earlier ones are forgotten.
const LEAST_ROOM_FOR_MARKS: usize = 16 << 20;
const LAST_STEP: Step = Step::MAX - (1 << 20);
const MOST_WAITING_CONFLICTS: usize = 256;

/// The order within the launch that a thread is running.
pub struct Running {
    pub instance: Instance,
    pub site: Arc<Site>,
    pub kernel: u64,
    pub depth: Depth,
    /// Whether the threads of the running team are told apart, and its scratch is recorded.
    pub watches_team: bool,
    pub recorder: Recorder,
    pub targets: Targets,
    pub attendance: Attendance,
    pub variables: Variables,
    /// By their addresses, the instructions that those two may name.
    pub known: HashMap<usize, Arc<Instruction>>,
    /// The blocks whose accesses trap until the launch ends.
    pub written: HashMap<usize, Arc<Block>>,
    pub held_races: Vec<Held>,
    scratch: Vec<Arc<Block>>,
    first_step: Step,
    allowance: u64,
    room: usize,
    is_fully_checked: bool,
}

impl Running {
    /// Records the access, and returns the states of its bytes. `None` if the engine must first find its target.
    #[inline(always)]
    pub fn record(&mut self, access: &Access) -> Option<u8> {
        let (number, target) =
            self.targets.find(access.agent.instruction()?, access.kind.is_write(), &access.bytes)?;
        let is_wanted = self.depth > Depth::Nothing && (self.watches_team || !target.is_scratch);
        if is_wanted || target.is_always_recorded {
            self.recorder.record(&self.targets, number, target, access);
        }
        Some(crate::memory::union(target.block.states(access.bytes.clone())))
    }

    #[inline(always)]
    pub fn has_many_conflicts(&self) -> bool {
        self.recorder.conflicts.len() > MOST_WAITING_CONFLICTS
    }

    pub fn watches_variables(&self) -> bool {
        self.depth == Depth::Everything
            && self.recorder.schedule.team.as_ref().is_some_and(|it| it.threads * it.lanes > 1)
    }

    pub fn threads(&self) -> usize {
        self.recorder.schedule.iterations.threads
    }

    /// Returns whether the engine has something to judge before the next step. With `ends_turn`, another lane takes it.
    #[inline]
    pub fn end_step(&mut self, ends_turn: bool) -> bool {
        self.recorder.settle_stores(&self.targets);
        if ends_turn && self.recorder.schedule.team.is_some() {
            self.recorder.end_turn(&self.targets);
        }
        !self.recorder.conflicts.is_empty()
    }

    /// As [`Self::end_step`].
    #[inline]
    pub fn end_iteration(&mut self) -> bool {
        self.end_step(true)
            || self.is_out_of_room()
            || self.recorder.checks_races && self.recorder.schedule.team.is_some()
    }

    #[inline]
    fn is_out_of_room(&self) -> bool {
        let Recorder { new_marks, schedule, guards, .. } = &self.recorder;
        new_marks * size_of::<Mark>() + schedule.bytes() + guards.bytes() > self.room
    }

    /// Returns the next ordinal to tell of.
    #[inline]
    pub fn begin_iteration(&mut self, ordinal: u64) -> u64 {
        if self.recorder.checks_races {
            if self.depth == Depth::Everything && self.recorder.accesses > self.allowance {
                (self.depth, self.is_fully_checked) = (Depth::Written, false);
            }
            if self.recorder.schedule.team.is_some() {
                self.begin_team(ordinal);
            }
            self.recorder.schedule.begin_iteration(ordinal);
            self.recorder.guards.begin_iteration();
            self.stop_at_last_step();
            return ordinal + 1;
        }
        let edge = if self.recorder.schedule.team.is_some() { 1 } else { EDGE };
        let last_edge = self.recorder.schedule.iterations.count().saturating_sub(edge);
        self.depth = if ordinal == 0 || ordinal >= last_edge { Depth::Edge } else { Depth::Nothing };
        match ordinal {
            0 => edge,
            _ if ordinal < last_edge => last_edge,
            _ => u64::MAX,
        }
    }

    fn begin_team(&mut self, ordinal: u64) {
        let teams = self.recorder.schedule.iterations.count();
        self.watches_team = self.depth == Depth::Everything || is_sampled_team(ordinal, teams);
        self.scratch.iter().for_each(|it| it.set_trapping(self.watches_team));
    }

    #[inline]
    fn stop_at_last_step(&mut self) {
        if self.recorder.schedule.step > LAST_STEP {
            (self.recorder.checks_races, self.depth, self.is_fully_checked) = (false, Depth::Edge, false);
        }
    }

    /// Call [`Self::end_step`] first, here and for a fence.
    pub fn follow(&mut self, event: TeamEvent) {
        let Recorder { schedule, guards, .. } = &mut self.recorder;
        let Some(team) = &mut schedule.team else { return };
        team.follow(event, schedule.step + 1);
        schedule.next_step();
        if matches!(event, TeamEvent::TeamPasses) {
            guards.pass_barrier(schedule.step);
        }
        self.stop_at_last_step();
    }

    pub fn memory_fence(&mut self) {
        self.recorder.schedule.next_step();
        self.recorder.guards.fence(self.recorder.schedule.step);
        self.stop_at_last_step();
    }
}

impl Engine {
    pub(crate) fn begin_order(&mut self, thread: &Thread, launch: &Launch) -> Box<Running> {
        let site = thread
            .launch_site
            .clone()
            .filter(|_| thread.kernel.is_some())
            .unwrap_or_else(|| self.here(thread));
        let types = site.kernel.as_ref().map(|it| (&it.functor, &it.tag));
        let kernel = BuildHasherDefault::<DefaultHasher>::default().hash_one((site.stack.digest(), types));
        let (instance, (mut depth, allowance)) = (launch.instance, self.sampling.begin(kernel));
        for block in self.busy.clone().into_iter().filter(|it| !it.is_freed()) {
            let (pending, own) = (&self.entry(&block).pending, Some(instance));
            let has_kernels = pending.busy_histories(&self.queues, own).next().is_some();
            if has_kernels || pending.busy_spans(&self.queues, own).next().is_some() {
                self.note_exchanged(&block);
                // Only such a launch learns whether two instances store one value.
                depth = depth.max(if has_kernels { Depth::Written } else { depth });
            }
        }
        let first_step = self.enqueue(instance, Some(&site));
        let mut recorder =
            Recorder::new(Schedule::new(launch.iterations.clone(), first_step), depth >= Depth::Written);
        let room = if self.sampling.checks_all {
            usize::MAX
        } else {
            LEAST_ROOM_FOR_MARKS.max(self.bytes_of_views / 4)
        };
        if self.new_marks * size_of::<Mark>() > room / 2 {
            self.forget_marks();
        }
        recorder.new_marks = self.new_marks;
        let (targets, attendance, known, written, held_races, scratch) = Default::default();
        let (variables, is_fully_checked) = (Variables::new(launch.peek), depth == Depth::Everything);
        let mut running = Box::new(Running {
            instance,
            site,
            kernel,
            depth,
            watches_team: false,
            recorder,
            targets,
            attendance,
            variables,
            known,
            written,
            held_races,
            scratch,
            first_step,
            allowance,
            room,
            is_fully_checked,
        });
        if running.recorder.checks_races {
            let written = &self.sampling.kernels[&kernel].written;
            written
                .iter()
                .filter_map(|&it| self.live_block_with(&(it..it)))
                .for_each(|it| note_written(&mut running, it));
        }
        running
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
        let Recorder { schedule, accesses, new_marks, checks_races, .. } = running.recorder;
        self.queues
            .0
            .entry(running.instance)
            .and_modify(|queue| queue.next = queue.next.max(schedule.step + 1));
        self.new_marks = new_marks;
        self.sampling.end(running.kernel, accesses);
        self.sampling.not_fully_checked +=
            u64::from(!running.is_fully_checked && running.site.kernel.is_some());
        if checks_races {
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
                note_written(running, block);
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
            running.variables.begin_team();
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

fn note_written(running: &mut Running, block: Arc<Block>) {
    // A kernel's accesses to shared memory always trap.
    match block.space {
        Space::Device => block.set_trapping(true),
        Space::Scratch if !running.written.contains_key(&block.range.start) => {
            block.set_trapping(running.watches_team);
            running.scratch.push(block.clone());
        }
        _ => {}
    }
    if block.space != Space::Host {
        running.written.insert(block.range.start, block);
    }
}
