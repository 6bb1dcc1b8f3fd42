//! A counter of the live bytes in each memory space.

use crate::events::{Encoder, Subject};
use kokkoscope_common::Event;
use kokkoscope_memory::Ledger;

#[derive(Default)]
pub struct Counters {
    ledger: Ledger<()>,
    /// By the position of the space: its counter, and what that shows.
    shown: Vec<(Subject, u64)>,
    /// The next change may come from a thread whose clock is a little behind.
    last_ns: u64,
}

impl Counters {
    pub fn follow(&mut self, event: Event<'_>, encoder: &mut Encoder, now_ns: u64) {
        let Some((position, _)) = self.ledger.follow(event) else { return };
        let space = self.ledger.space(position);
        if position == self.shown.len() {
            self.shown.push((Subject::new(&space.handle.name(), "memory"), 0));
        }
        let (subject, bytes) = &mut self.shown[position];
        if std::mem::replace(bytes, space.bytes()) != *bytes {
            self.last_ns = now_ns.max(self.last_ns + 1);
            encoder.counter(subject, *bytes, self.last_ns);
        }
    }
}
