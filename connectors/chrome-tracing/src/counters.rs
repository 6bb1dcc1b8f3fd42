//! A counter of the live bytes in each memory space.

use crate::events::{Encoder, Subject};
use kokkoscope_common::Allocation;
use kokkoscope_memory::{Ledger, SpaceLedger};

#[derive(Default)]
pub struct Counters {
    ledger: Ledger<()>,
    /// By the position of the space.
    subjects: Vec<Subject>,
    /// The next change may come from a thread whose clock is a little behind.
    last_ns: u64,
}

impl Counters {
    pub fn change(
        &mut self,
        allocation: Allocation<'_>,
        change: impl FnOnce(&mut SpaceLedger<()>),
        encoder: &mut Encoder,
        now_ns: u64,
    ) {
        let position = self.ledger.position(allocation.space);
        if position == self.subjects.len() {
            self.subjects.push(Subject::new(&allocation.space.name(), "memory"));
        }
        let space = self.ledger.space(position);
        let before = space.bytes();
        change(space);
        if space.bytes() != before {
            self.last_ns = now_ns.max(self.last_ns + 1);
            encoder.counter(&self.subjects[position], space.bytes(), self.last_ns);
        }
    }
}
