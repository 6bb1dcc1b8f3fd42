//! A counter of the live bytes in each memory space.

use super::events::{Encoder, Subject};
use kokkoscope_common::{Event, text::decode};
use kokkoscope_memory::Ledger;

#[derive(Default)]
pub struct Counters {
    /// For each space: its counter, and what that shows.
    ledger: Ledger<(), (Option<Subject>, u64)>,
    /// The next change may come from a thread whose clock is a little behind.
    last_ns: u64,
}

impl Counters {
    pub fn follow(&mut self, event: Event<'_>, encoder: &mut Encoder, now_ns: u64) {
        let Some((space, _)) = self.ledger.follow(event) else { return };
        let (bytes, (subject, shown)) = (space.bytes(), &mut space.note);
        if std::mem::replace(shown, bytes) != bytes {
            self.last_ns = now_ns.max(self.last_ns + 1);
            let subject = subject.get_or_insert_with(|| Subject::new(&decode(&space.name), "memory"));
            encoder.counter(subject, bytes, self.last_ns);
        }
    }
}
