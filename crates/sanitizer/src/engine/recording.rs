//! The slow path of recording a kernel's access: numbers its instruction, and prepares a target for the next ones.

use super::Engine;
use super::running_launch::RunningLaunch;
use super::thread::Thread;
use crate::events::{Access, Atomicity, Instance, Space};
use crate::happens_before::history::{History, MOST_INSTRUCTIONS};
use crate::happens_before::instructions::{Instruction, LABEL_CLASSES};
use crate::happens_before::targets::Target;
use crate::shadow::block::Block;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

impl Engine {
    /// Records an access whose target is not in the cache, and returns the states of its bytes.
    pub(crate) fn record(
        &mut self,
        thread: &Thread,
        running: &mut RunningLaunch,
        access: &Access,
    ) -> Option<u8> {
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
            let queued_histories = Vec::from_iter(
                pending.busy_histories(&self.queues, own).map(|(it, first)| (it.clone(), first)),
            );
            let queued_spans = Vec::from_iter(pending.busy_spans(&self.queues, own).cloned());
            targets.all.push(Target {
                code: access.agent.instruction()?,
                range: block.range.clone(),
                block: block.clone(),
                instruction,
                history,
                is_always_recorded: pending.is_exchanged || block.space == Space::Shared,
                is_scratch: block.space == Space::Scratch,
                has_queued_work: queued_histories.len() + queued_spans.len() > 0,
                queued_histories,
                queued_spans,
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

    pub(crate) fn forget_records(&mut self) {
        let entries =
            self.entries_mut().filter(|it| !it.pending.is_exchanged && it.block.space != Space::Shared);
        for history in entries.flat_map(|it| &it.pending.histories) {
            history.forget();
        }
        self.new_records = 0;
    }

    /// Returns the instruction that is making this access in the kernel, or `None` once there are too many.
    pub(crate) fn instruction(
        &mut self,
        thread: &Thread,
        kernel: u64,
        access: &Access,
        label: &str,
    ) -> Option<Arc<Instruction>> {
        let class = BuildHasherDefault::<DefaultHasher>::default().hash_one(label) % LABEL_CLASSES;
        let key = (kernel, access.agent.instruction()?, access.kind, class);
        let number = self.instructions.numbers.get(&key).copied().unwrap_or(self.instructions.all.len());
        if number == self.instructions.all.len() && number < MOST_INSTRUCTIONS {
            let instruction = Instruction {
                number: number as u32,
                kind: access.kind,
                stack: self.call_site(thread).stack.clone(),
                is_atomic: (access.atomicity != Atomicity::Plain).into(),
                is_self_synchronizing: OnceLock::new(),
            };
            self.instructions.all.push(Arc::new(instruction));
            self.instructions.numbers.insert(key, number);
        }
        self.instructions.all.get(number).cloned()
    }
}
