//! Finds the instruction that is making an access.

use crate::engine::Engine;
use crate::order::history::MOST_INSTRUCTIONS;
use crate::order::instructions::*;
use crate::thread::{Access, Atomicity, Thread};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, OnceLock};

impl Engine {
    /// The instruction that is making this access in the kernel. `None` once there are too many.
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
                stack: self.here(thread).stack.clone(),
                is_atomic: (access.atomicity != Atomicity::Plain).into(),
                is_self_guarding: OnceLock::new(),
            };
            self.instructions.all.push(Arc::new(instruction));
            self.instructions.numbers.insert(key, number);
        }
        self.instructions.all.get(number).cloned()
    }
}
