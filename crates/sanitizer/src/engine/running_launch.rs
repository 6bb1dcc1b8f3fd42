//! Takes a launch through its iterations and the events of its teams, without the lock.

use crate::call_site::CallSite;
use crate::events::{Access, Instance, Launch, Space, TeamEvent};
use crate::happens_before::Step;
use crate::happens_before::history::Record;
use crate::happens_before::instructions::Instruction;
use crate::happens_before::recorder::Recorder;
use crate::happens_before::sampling::{Coverage, EDGE, Plan, is_sampled_team};
use crate::happens_before::schedule::Schedule;
use crate::happens_before::targets::Targets;
use crate::reports::{Draft, Key};
use crate::shadow::block::Block;
use crate::shadow::cells::union;
use crate::teams::contributions::Contributions;
use crate::teams::convergence::Convergence;
use crate::teams::variables::Variables;
use hashbrown::HashMap;
use std::sync::Arc;

const AFTER_ALL_ITERATIONS: u64 = u64::MAX;
const LAST_STEP: Step = Step::MAX - (1 << 20);
const MOST_WAITING_CONFLICTS: usize = 256;

/// A race with a read of a view's first element. Only the end of the launch shows whether the read was a placeholder.
pub struct DeferredRace {
    pub key: Key,
    pub draft: Option<Draft>,
    /// The instruction that has read, and the address of the view.
    pub read: (u32, usize),
    pub count: u64,
}

/// The state of the race detection in the launch that a thread is running.
pub struct RunningLaunch {
    pub instance: Instance,
    pub site: Arc<CallSite>,
    /// A hash of the functor and the stack of the launch, which identifies the kernel.
    pub kernel: u64,
    pub coverage: Coverage,
    /// Whether the threads of the running team are told apart, and its scratch is recorded.
    pub watches_team: bool,
    pub recorder: Recorder,
    pub targets: Targets,
    pub convergence: Convergence,
    pub variables: Variables,
    pub contributions: Contributions,
    /// The instructions that a finding of the three trackers above may name, by their addresses.
    pub instructions: HashMap<usize, Arc<Instruction>>,
    /// The blocks whose accesses trap until the launch ends.
    pub written: HashMap<usize, Arc<Block>>,
    pub deferred_races: Vec<DeferredRace>,
    /// The call sites that have been unwound in this launch, by the address of their instruction.
    pub sites: HashMap<usize, Arc<CallSite>>,
    scratch: Vec<Arc<Block>>,
    pub first_step: Step,
    plan: Plan,
    pub is_fully_checked: bool,
}

impl RunningLaunch {
    pub fn new(launch: &Launch, site: Arc<CallSite>, kernel: u64, first_step: Step, plan: Plan) -> Self {
        let schedule = Schedule::new(launch.iterations.clone(), first_step);
        Self {
            instance: launch.instance,
            site,
            kernel,
            coverage: plan.coverage,
            watches_team: false,
            recorder: Recorder::new(schedule, plan.coverage >= Coverage::Written),
            targets: Targets::default(),
            convergence: Convergence::default(),
            variables: Variables::new(launch.peek),
            contributions: Contributions::default(),
            instructions: HashMap::new(),
            written: HashMap::new(),
            deferred_races: Vec::new(),
            sites: HashMap::new(),
            scratch: Vec::new(),
            first_step,
            plan,
            is_fully_checked: plan.coverage == Coverage::Everything,
        }
    }

    /// The kernel writes the block, so from now on its reads trap and are recorded too. Reads of shared memory always
    /// are.
    pub fn note_written(&mut self, block: Arc<Block>) {
        match block.space {
            Space::Host => return,
            Space::Device => block.set_trapping(true),
            Space::Scratch if !self.written.contains_key(&block.range.start) => {
                block.set_trapping(self.watches_team);
                self.scratch.push(block.clone());
            }
            Space::Scratch | Space::Shared => {}
        }
        self.written.insert(block.range.start, block);
    }

    /// Records the access, and returns the states of its bytes. Returns `None` if the engine must first find its
    /// target.
    #[inline(always)]
    pub fn record(&mut self, access: &Access) -> Option<u8> {
        let (number, target) =
            self.targets.find(access.agent.instruction()?, access.kind.is_write(), &access.bytes)?;
        let is_wanted = self.coverage > Coverage::Nothing && (self.watches_team || !target.is_scratch);
        if is_wanted || target.is_always_recorded {
            self.recorder.record(&self.targets, number, target, access);
        }
        Some(union(target.block.states(access.bytes.clone())))
    }

    #[inline(always)]
    pub fn has_many_conflicts(&self) -> bool {
        self.recorder.conflicts.len() > MOST_WAITING_CONFLICTS
    }

    pub fn watches_variables(&self) -> bool {
        self.coverage == Coverage::Everything
            && self.recorder.schedule.team.as_ref().is_some_and(|it| it.threads * it.lanes > 1)
    }

    pub fn threads(&self) -> usize {
        self.recorder.schedule.iterations.threads
    }

    /// Returns whether there are conflicts to report before the next step. With `ends_turn`, another lane takes that
    /// step.
    #[inline]
    pub fn end_step(&mut self, ends_turn: bool) -> bool {
        self.recorder.commit_stores(&self.targets);
        if ends_turn && self.recorder.schedule.team.is_some() {
            self.recorder.end_turn(&self.targets);
        }
        !self.recorder.conflicts.is_empty()
    }

    /// Returns whether the engine must check the iteration before the next one begins.
    #[inline]
    pub fn end_iteration(&mut self) -> bool {
        self.end_step(true)
            || self.is_out_of_room()
            || self.recorder.checks_races && self.recorder.schedule.team.is_some()
    }

    #[inline]
    pub fn is_out_of_room(&self) -> bool {
        let Recorder { new_records, schedule, release_acquire, .. } = &self.recorder;
        new_records * size_of::<Record>() + schedule.bytes() + release_acquire.bytes() > self.plan.room
    }

    /// Returns the next ordinal whose begin the fake GPU must report.
    #[inline]
    pub fn begin_iteration(&mut self, ordinal: u64) -> u64 {
        if ordinal == AFTER_ALL_ITERATIONS {
            (self.recorder.checks_races, self.coverage) = (false, Coverage::Edge);
            return ordinal;
        }
        if self.coverage == Coverage::Everything && self.recorder.accesses > self.plan.budget {
            (self.coverage, self.is_fully_checked) = (self.plan.after_budget, false);
            self.recorder.checks_races = self.coverage >= Coverage::Written;
        }
        if self.recorder.checks_races {
            if self.recorder.schedule.team.is_some() {
                self.begin_team(ordinal);
            }
            self.recorder.schedule.begin_iteration(ordinal);
            self.recorder.release_acquire.begin_iteration();
            self.stop_at_last_step();
            return ordinal + 1;
        }
        let edge = if self.recorder.schedule.team.is_some() { 1 } else { EDGE };
        let last_edge = self.recorder.schedule.iterations.count().saturating_sub(edge);
        self.coverage = if ordinal == 0 || ordinal >= last_edge { Coverage::Edge } else { Coverage::Nothing };
        match ordinal {
            0 => edge,
            _ if ordinal < last_edge => last_edge,
            _ => u64::MAX,
        }
    }

    fn begin_team(&mut self, ordinal: u64) {
        let teams = self.recorder.schedule.iterations.count();
        self.watches_team = self.coverage == Coverage::Everything || is_sampled_team(ordinal, teams);
        for block in &self.scratch {
            block.set_trapping(self.watches_team);
        }
    }

    #[inline]
    fn stop_at_last_step(&mut self) {
        if self.recorder.schedule.step > LAST_STEP {
            (self.recorder.checks_races, self.coverage, self.is_fully_checked) =
                (false, Coverage::Edge, false);
        }
    }

    /// Starts the step after a team's event. [`Self::end_step`] must come first, as it must before a memory fence.
    pub fn follow(&mut self, event: TeamEvent) {
        let Recorder { schedule, release_acquire, .. } = &mut self.recorder;
        let Some(team) = &mut schedule.team else { return };
        team.follow(event, schedule.step + 1);
        schedule.next_step();
        if matches!(event, TeamEvent::TeamPasses) {
            release_acquire.pass_barrier(schedule.step);
        }
        self.stop_at_last_step();
    }

    pub fn memory_fence(&mut self) {
        self.recorder.schedule.next_step();
        self.recorder.release_acquire.fence(self.recorder.schedule.step);
        self.stop_at_last_step();
    }
}
