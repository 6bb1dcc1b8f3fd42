//! The ids that the tools gave to each open kernel, behind the one id that Kokkos keeps: a ticket.
//!
//! A kernel takes a slot near a place that depends on its thread's stack, so threads rarely share
//! a cache line and any thread can end it. When those slots are taken, a locked map steps in.

#![forbid(unsafe_code)]

use crate::lock;
use kokkoscope_common::warnings;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The ticket of a kernel that reached no tool.
pub const NO_TICKET: u64 = 0;

const SLOT_BITS: u32 = 10;
const SLOTS: usize = 1 << SLOT_BITS;
const SLOTS_TRIED: usize = 8;
/// Unused words between slots, so that no two share a cache line.
const PADDING: usize = 8;
const MAX_OVERFLOW: usize = 1 << 16;
const OVERFLOWED: u64 = 1 << 63;
const TOO_MANY_OPEN: &str = "more than 65536 kernels are open at once; the oldest will not be ended";

pub struct OpenIds {
    /// Each slot is a generation, which is odd while the slot is in use, a note, the ids and padding.
    words: Box<[AtomicU64]>,
    tools: usize,
    overflow: Mutex<Overflow>,
}

#[derive(Default)]
struct Overflow {
    open: BTreeMap<u64, Box<[AtomicU64]>>,
    issued: u64,
}

fn zeros(count: usize) -> Box<[AtomicU64]> {
    (0..count).map(|_| AtomicU64::new(0)).collect()
}

impl OpenIds {
    pub fn new(tools: usize) -> Self {
        Self { words: zeros(SLOTS * (2 + tools + PADDING)), tools, overflow: Mutex::default() }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> (&AtomicU64, &AtomicU64, &[AtomicU64]) {
        let slot = &self.words[index * (2 + self.tools + PADDING)..][..2 + self.tools];
        (&slot[0], &slot[1], &slot[2..])
    }

    /// Lets `fill` write a note and the tools' ids, and returns the ticket for them.
    #[inline(always)]
    pub fn open(&self, fill: impl FnOnce(&AtomicU64, &[AtomicU64])) -> u64 {
        let on_stack = 0_u8;
        let stack_page = (&raw const on_stack).addr() as u64 >> 12;
        let home = (stack_page.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
        let Some(ticket) = self.take(home).or_else(|| self.take_after(home)) else {
            return self.open_overflowed(fill);
        };
        let (_, note, ids) = self.slot(ticket as usize % SLOTS);
        fill(note, ids);
        ticket
    }

    #[inline(always)]
    fn take(&self, index: usize) -> Option<u64> {
        let (generation, ..) = self.slot(index);
        let free = generation.load(Relaxed) & !1;
        generation.compare_exchange(free, free + 1, Acquire, Relaxed).ok()?;
        Some((free + 1) << SLOT_BITS | index as u64)
    }

    #[cold]
    fn take_after(&self, home: usize) -> Option<u64> {
        (1..SLOTS_TRIED).find_map(|step| self.take((home + step) % SLOTS))
    }

    /// Shows `read` what was kept for the ticket, and forgets it.
    #[inline(always)]
    pub fn close(&self, ticket: u64, read: impl FnOnce(&AtomicU64, &[AtomicU64])) {
        let (generation, note, ids) = self.slot(ticket as usize % SLOTS);
        let taken = ticket >> SLOT_BITS;
        if taken % 2 == 1 && generation.load(Relaxed) == taken {
            read(note, ids);
            generation.store(taken + 1, Release);
        } else {
            self.close_overflowed(ticket, read);
        }
    }

    #[cold]
    fn open_overflowed(&self, fill: impl FnOnce(&AtomicU64, &[AtomicU64])) -> u64 {
        let words = zeros(1 + self.tools);
        fill(&words[0], &words[1..]);
        let Some(mut overflow) = lock(&self.overflow) else { return NO_TICKET };
        if overflow.open.len() == MAX_OVERFLOW {
            overflow.open.pop_first();
            warnings::count(TOO_MANY_OPEN);
        }
        overflow.issued += 1;
        let ticket = OVERFLOWED | overflow.issued;
        overflow.open.insert(ticket, words);
        ticket
    }

    #[cold]
    fn close_overflowed(&self, ticket: u64, read: impl FnOnce(&AtomicU64, &[AtomicU64])) {
        let words = lock(&self.overflow).and_then(|mut overflow| overflow.open.remove(&ticket));
        match words {
            Some(words) => read(&words[0], &words[1..]),
            None => warnings::count(warnings::END_WITHOUT_BEGIN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn open(table: &OpenIds, id: u64) -> u64 {
        table.open(|_, ids| ids[1].store(id, Relaxed))
    }

    fn close(table: &OpenIds, ticket: u64) -> Option<u64> {
        let mut id = None;
        table.close(ticket, |_, ids| id = Some(ids[1].load(Relaxed)));
        id
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), cases: 64, ..Config::default() })]

        #[test]
        fn a_ticket_gives_its_ids_once_in_any_order(steps: Vec<Option<usize>>) {
            let (table, mut live, mut closed) = (OpenIds::new(2), Vec::new(), Vec::new());
            for (id, step) in (0..).zip([None; 12].into_iter().chain(steps)) {
                match step.filter(|_| !live.is_empty()) {
                    None => live.push((open(&table, id), id)),
                    Some(choice) => {
                        let (ticket, id) = live.swap_remove(choice % live.len());
                        prop_assert_eq!(close(&table, ticket), Some(id));
                        closed.push(ticket);
                    }
                }
            }
            prop_assert!(closed.iter().all(|&ticket| close(&table, ticket).is_none()));
        }
    }

    #[test]
    fn kernels_that_never_end_take_bounded_memory() {
        let table = OpenIds::new(2);
        let tickets: Vec<_> = (0..70_000).map(|id| open(&table, id)).collect();
        assert_eq!(table.overflow.lock().unwrap().open.len(), MAX_OVERFLOW);
        assert_eq!(close(&table, tickets[69_999]), Some(69_999));
    }
}
