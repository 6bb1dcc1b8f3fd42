//! The verdict for each label, worked out once and kept in bounded memory.

use hashbrown::DefaultHashBuilder;
use kokkoscope_common::{Label, LabelMap, PerThread, ThreadState};
use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 1 << 13;
const SLOTS_TRIED: usize = 8;
/// A slot is 0, or the hash of a label with these flags in place of its lowest bits.
const TAKEN: u64 = 2;
const ADMITTED: u64 = 1;

pub struct Verdicts {
    /// A look-up takes no lock and writes nothing. It trusts 62 bits of a randomly seeded hash:
    /// comparing the text too would cost half as much again.
    shared: Box<[AtomicU64]>,
    hasher: DefaultHashBuilder,
    /// For the labels that find no slot.
    overflow: PerThread<Overflow>,
}

struct Overflow(LabelMap<bool>);

impl ThreadState for Overflow {
    fn new(_: usize) -> Self {
        Self(LabelMap::default())
    }
}

impl Verdicts {
    pub fn new() -> Self {
        let shared = (0..SLOTS + SLOTS_TRIED).map(|_| AtomicU64::new(0)).collect();
        Self { shared, hasher: DefaultHashBuilder::default(), overflow: PerThread::default() }
    }

    #[inline(always)]
    pub fn get(&self, label: Label<'_>, decide: impl Fn(Label<'_>) -> bool) -> bool {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(label.bytes());
        let key = hasher.finish() & !ADMITTED | TAKEN;
        for slot in &self.shared[(key >> 2) as usize % SLOTS..][..SLOTS_TRIED] {
            match slot.load(Relaxed) {
                0 => return Self::fill(slot, key, label, &decide),
                known if known & !ADMITTED == key => return known & ADMITTED != 0,
                _ => {}
            }
        }
        self.get_overflowed(label, &decide)
    }

    /// If another thread takes the slot meanwhile, the label is decided again next time.
    #[cold]
    fn fill(slot: &AtomicU64, key: u64, label: Label<'_>, decide: &dyn Fn(Label<'_>) -> bool) -> bool {
        let admitted = decide(label);
        let _ = slot.compare_exchange(0, key | u64::from(admitted), Relaxed, Relaxed);
        admitted
    }

    #[cold]
    fn get_overflowed(&self, label: Label<'_>, decide: &dyn Fn(Label<'_>) -> bool) -> bool {
        self.overflow.with(|overflow| *overflow.0.get(label, decide)).unwrap_or(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn each_label_is_decided_once_however_many_there_are() {
        let (verdicts, decisions) = (Verdicts::new(), Cell::new(0));
        let decide = |label: Label<'_>| {
            decisions.set(decisions.get() + 1);
            label.bytes().ends_with(b"7")
        };
        for number in (0..10_000).chain(0..10_000) {
            let label = number.to_string();
            assert_eq!(verdicts.get(Label::new(label.as_bytes()), decide), number % 10 == 7);
        }
        assert_eq!(decisions.get(), 10_000);
    }
}
