//! The lock around the engine, and the accesses and events that mostly get by without it. This is a hot path.

use crate::engine::{Engine, RunningLaunch, Thread};
use crate::events::{Access, Agent, Kind, TeamEvent};
use crate::shadow::cells::union;
use crate::shadow::pages;
use kokkoscope_common::lock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

pub struct Sanitizer {
    engine: Mutex<Engine>,
    /// A copy of the engine's generation, for threads that do not hold the lock.
    generation: AtomicU64,
}

impl Sanitizer {
    pub fn new(engine: Engine) -> Self {
        Self { engine: Mutex::new(engine), generation: 0.into() }
    }

    /// Locks the engine for an access, or for work that changes no allocation, link or mark.
    pub fn lock(&self) -> MutexGuard<'_, Engine> {
        lock(&self.engine)
    }

    /// Locks the engine for an event of the fake GPU. The thread's deferred checks are decided first, and all threads'
    /// caches expire.
    pub fn lock_for_event(&self, thread: &mut Thread) -> MutexGuard<'_, Engine> {
        let mut engine = self.lock();
        engine.flush_deferred_checks(thread);
        engine.generation += 1;
        self.generation.store(engine.generation, Relaxed);
        engine
    }

    /// Handles a trapped access, mostly without the lock. Returns false if the access must go on to [`Engine::access`].
    #[inline(always)]
    pub fn try_access(&self, thread: &mut Thread, access: &Access) -> bool {
        if let Some(running) = &mut thread.running {
            let states = match running.record(access) {
                Some(states) if !running.has_many_conflicts() => Some(states),
                None if thread.is_on_stack(access.bytes.start) => {
                    return self.access_variable(thread, access.clone());
                }
                recorded => self.record(thread, access.clone(), recorded),
            };
            if states.is_some_and(|it| it & thread.faults(access.kind) == 0) {
                return true;
            }
        }
        self.try_first_write(thread, access.clone())
    }

    #[inline(never)]
    fn record(&self, thread: &mut Thread, access: Access, recorded: Option<u8>) -> Option<u8> {
        pages::state_of(access.bytes.start)?;
        self.with_running(thread, |engine, thread, running| {
            if running.has_many_conflicts() {
                engine.report_conflicts(thread, running);
            }
            recorded.or_else(|| engine.record(thread, running, &access))
        })?
    }

    /// Follows an access to the stack of a team's lane.
    #[inline(never)]
    fn access_variable(&self, thread: &mut Thread, access: Access) -> bool {
        let (Some(running), Some(code)) = (&mut thread.running, access.agent.instruction()) else {
            return true;
        };
        running.recorder.accesses += 1;
        let Some(team) = &running.recorder.schedule.team else { return true };
        let is_contribution =
            access.kind.is_write() && running.contributions.write(team, access.bytes.start, code);
        if running.variables.access(team, &access, code) || is_contribution {
            self.register_instruction(thread, &access);
        }
        true
    }

    /// Keeps the stack of an instruction that a finding may name after its frame has returned.
    fn register_instruction(&self, thread: &mut Thread, access: &Access) {
        let code = access.agent.instruction().unwrap_or_default();
        if thread.running.as_ref().is_some_and(|it| !it.instructions.contains_key(&code)) {
            self.with_running(thread, |engine, thread, running| {
                if let Some(instruction) = engine.instruction(thread, running.kernel, access, "") {
                    running.instructions.insert(code, instruction);
                }
            });
        }
    }

    /// Handles the commonest trap, which is the first write to each byte after a copy, and a kernel's use of its own
    /// heap.
    #[inline(never)]
    fn try_first_write(&self, thread: &Thread, access: Access) -> bool {
        if thread.has_allocated(access.bytes.start) && !thread.has_deferred_checks() {
            return true;
        }
        let (Kind::Write, Agent::Code(instruction), false) =
            (access.kind, access.agent, thread.has_deferred_checks())
        else {
            return false;
        };
        let cached = thread.cached(instruction, self.generation.load(Relaxed));
        let Some((block, links, origin)) = cached.and_then(|it| it.writes.as_ref()) else { return false };
        // A host's write to a trapping block needs the lock, since queued work may use the block.
        let is_plain = block.holds(&access.bytes)
            && union(block.states(access.bytes.clone())) & thread.forbidden() == 0
            && (thread.launch.is_some() || !block.is_trapping());
        if is_plain {
            links.write(block, access.bytes.clone(), || *origin);
        }
        is_plain
    }

    /// Returns the next ordinal whose begin the fake GPU must report.
    #[inline]
    pub fn begin_iteration(&self, thread: &mut Thread, ordinal: u64) -> u64 {
        if let Some(running) = &mut thread.running
            && running.end_iteration()
        {
            self.with_running(thread, Engine::check_iteration);
        }
        thread.running.as_mut().map_or(u64::MAX, |it| it.begin_iteration(ordinal))
    }

    /// Returns whether the team's further events are wanted.
    pub fn team_event(&self, thread: &mut Thread, event: TeamEvent) -> bool {
        use TeamEvent::*;
        let ends_turn = matches!(event, Starts { .. } | Resumes { .. } | LanesPass | TeamPasses);
        let Some(running) = self.end_step(thread, ends_turn).filter(|it| it.watches_team) else {
            return false;
        };
        let Some(team) = &running.recorder.schedule.team else { return false };
        let missed = if running.watches_variables() { running.variables.follow(team, event) } else { None };
        let repeat = running.contributions.follow(team, event);
        let (has_diverged, is_first) = (running.convergence.follow(team, event), team.running == 0);
        running.follow(event);
        if has_diverged || missed.is_some() || repeat.is_some() {
            self.with_running(thread, |engine, thread, running| {
                if has_diverged {
                    engine.report_divergence(thread, running);
                }
                if let Some(missed) = missed {
                    engine.report_private_variable(running, &missed);
                }
                if let Some(repeat) = repeat {
                    engine.report_repeated_contribution(running, repeat);
                }
            });
        }
        if is_first && let Enters(_, call) = event {
            self.register_instruction(thread, &Access::plain(0..0, Kind::Read, Agent::Code(call)));
        }
        true
    }

    pub fn memory_fence(&self, thread: &mut Thread) {
        if let Some(running) = self.end_step(thread, false) {
            running.memory_fence();
        }
    }

    /// Reports the conflicts of the step that ends. Returns `None` unless the launch is checked for races.
    #[inline]
    fn end_step<'a>(&self, thread: &'a mut Thread, ends_turn: bool) -> Option<&'a mut RunningLaunch> {
        let running = thread.running.as_mut().filter(|it| it.recorder.checks_races)?;
        if running.end_step(ends_turn) {
            self.with_running(thread, Engine::report_conflicts);
        }
        thread.running.as_deref_mut()
    }

    #[inline(never)]
    fn with_running<R>(
        &self,
        thread: &mut Thread,
        work: impl FnOnce(&mut Engine, &mut Thread, &mut RunningLaunch) -> R,
    ) -> Option<R> {
        let (mut running, engine) = (thread.running.take()?, &mut *self.lock());
        let result = work(engine, thread, &mut running);
        (thread.running, thread.has_updates) = (Some(running), engine.has_updates());
        Some(result)
    }
}
