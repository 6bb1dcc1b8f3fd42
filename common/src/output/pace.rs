//! When to write early, so that a kill loses little.
//!
//! No thread keeps time for the tool, and any event may be the last for hours. So an event is
//! written at once, for as long as that takes no more than a hundredth of the thread's time.

/// How much time the application gets for each nanosecond of writing.
const PAUSE_FACTOR: u64 = 100;
/// How much unused time is saved up for a burst of events.
const SAVINGS_NS: u64 = 200_000_000;
const LONGEST_PAUSE_NS: u64 = 100_000_000;

#[derive(Default)]
#[doc(hidden)]
pub struct Pace {
    /// The time at which the pauses for all writes so far are over. A write may come up to `SAVINGS_NS` before it.
    due_ns: u64,
    has_written: bool,
}

impl Pace {
    #[inline]
    pub fn allows_write(&self, now_ns: u64) -> bool {
        now_ns + SAVINGS_NS >= self.due_ns
    }

    pub fn charge(&mut self, start_ns: u64, end_ns: u64) {
        // The first write makes the file, and says nothing of what the others cost.
        if !std::mem::replace(&mut self.has_written, true) {
            return;
        }
        let due_ns = self.due_ns.max(end_ns) + end_ns.saturating_sub(start_ns) * PAUSE_FACTOR;
        self.due_ns = due_ns.min(end_ns + SAVINGS_NS + LONGEST_PAUSE_NS);
    }
}
