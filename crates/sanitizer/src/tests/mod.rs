//! Random programs against plain models, without C++.

mod fences;
mod memory;
mod races;

use crate::shadow::block::Block;
use crate::shadow::pages;
use crate::{Access, Agent, Allocation, Engine, Iterations, Launch, Sanitizer, Shape, Space, Thread};
use kokkoscope_findings::Finding;
use proptest::prelude::*;
use std::sync::Arc;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: prop::test_runner::RngSeed::Fixed(25),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Gives the sanitizer the events that the fake GPU and the entry points would.
struct Machine {
    sanitizer: Sanitizer,
    thread: Thread,
}

impl Machine {
    fn new() -> Self {
        Self { sanitizer: Sanitizer::new(Engine::default()), thread: Thread::default() }
    }

    fn event<R>(&mut self, work: impl FnOnce(&mut Engine, &mut Thread) -> R) -> R {
        work(&mut self.sanitizer.lock_for_event(&mut self.thread), &mut self.thread)
    }

    /// Allocates a view of words.
    fn allocate(&mut self, label: &str, space: Space, words: usize, is_initialized: bool) -> Arc<Block> {
        let shape = Shape { element_bytes: 4, dimensions: vec![(words, 1)] };
        let allocation =
            Allocation { space, label: label.into(), bytes: 4 * words, header_bytes: 128, shape };
        let block = self.event(|engine, thread| {
            let header = engine.allocate(thread, &allocation).unwrap();
            engine.block_at(header).unwrap()
        });
        if is_initialized {
            self.event(|engine, thread| engine.fill(thread, block.range.clone(), Agent::CopyEngine));
            crate::shadow::cells::fill(block.data(block.range.clone()), 0);
        }
        block
    }

    fn launch(&mut self, instance: u32, iterations: Iterations) {
        let (stack, host_stack, functor) = (1..2, 2..3, Vec::new());
        let launch = Launch { stack, host_stack, functor, instance, iterations, peek: |_| 0 };
        self.event(|engine, thread| engine.enter_device(thread, launch));
    }

    fn begin_iteration(&mut self, ordinal: usize) {
        self.sanitizer.begin_iteration(&mut self.thread, ordinal as u64);
    }

    fn end_launch(&mut self) {
        self.event(|engine, thread| engine.leave_device(thread));
    }

    /// A write stores `value` in each byte. Returns the first byte.
    fn access(&mut self, block: &Block, access: Access, value: u8) -> u8 {
        let traps = self.thread.traps();
        let mask = if access.kind.is_write() { traps.write } else { traps.read };
        if pages::has_any(access.bytes.clone(), mask).unwrap()
            && !self.sanitizer.try_access(&mut self.thread, &access)
        {
            self.sanitizer.lock().access(&mut self.thread, &access);
        }
        let data = block.data(access.bytes);
        if access.kind.is_write() {
            crate::shadow::cells::fill(data, value);
        }
        data[0].get()
    }

    /// The causes and their consequences.
    fn findings(&self) -> Vec<Finding> {
        self.sanitizer.lock().end_run();
        let causes = self.sanitizer.lock().reports.causes();
        causes.iter().flat_map(|it| [it].into_iter().chain(&it.consequences)).cloned().collect()
    }
}
