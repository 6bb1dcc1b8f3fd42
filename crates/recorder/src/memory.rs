//! The peak of each memory space, what made it up, and the size over time.

use crate::levels::LevelHistory;
use crate::tree::Site;
use hashbrown::HashMap;
use kokkoscope_common::{Allocation, text::decode};
use kokkoscope_memory::{Ledger, Live};
use kokkoscope_profile::Levels;
use std::num::NonZeroU64;

/// The live memory of one site.
pub struct Account {
    site: Site,
    bytes: u64,
    history: LevelHistory<32>,
}

impl Account {
    pub fn new(site: Site) -> Self {
        Self { site, bytes: 0, history: LevelHistory::default() }
    }

    #[inline(always)]
    fn change(&mut self, now: u64, added: u64, freed: u64) {
        self.bytes = self.bytes.saturating_add(added).saturating_sub(freed);
        self.history.record(now, self.bytes);
    }
}

#[derive(Clone, Copy)]
struct Origin {
    account: u32,
    /// Counts the allocations of all spaces, from 1.
    serial: NonZeroU64,
}

#[derive(Default)]
pub struct Memory {
    ledger: Ledger<Origin, Peak>,
    accounts: Vec<Account>,
    last_serial: u64,
}

/// The allocations at a peak are those no younger than it that are still alive, and those in
/// `freed_since`. So a new peak costs nothing.
#[derive(Default)]
struct Peak {
    serial: u64,
    at: u64,
    freed_since: Vec<(u32, u64)>,
    history: LevelHistory<256>,
}

pub struct SpaceSnapshot {
    pub name: String,
    pub peak_bytes: u64,
    pub peak_at: u64,
    /// How many allocations of each site and size were alive at the peak.
    pub alive: HashMap<(Site, u64), u64>,
    /// (ticks, bytes)
    pub history: Vec<(u64, u64)>,
}

impl Memory {
    /// `now` is in ticks since the start. `account_in` is told the position of the space, and finds or adds the site's.
    #[inline(always)]
    pub fn allocate(
        &mut self,
        event: Allocation<'_>,
        now: u64,
        account_in: impl FnOnce(usize, &mut Vec<Account>) -> u32,
    ) {
        let (space, serial) =
            (self.ledger.space(event.space), NonZeroU64::MIN.saturating_add(self.last_serial));
        self.last_serial = serial.get();
        let (peak_before, account) = (space.peak_bytes(), account_in(space.position, &mut self.accounts));
        if let Some(replaced) = space.allocate(event.address, event.bytes, Origin { account, serial }) {
            space.note.note_freed(&replaced, now, &mut self.accounts);
        }
        if !event.address.is_null() {
            self.accounts[account as usize].change(now, event.bytes, 0);
        }
        if space.peak_bytes() > peak_before {
            (space.note.serial, space.note.at) = (self.last_serial, now);
            space.note.freed_since.clear();
        }
        space.note.history.record(now, space.bytes());
    }

    #[inline(always)]
    pub fn deallocate(&mut self, event: Allocation<'_>, now: u64) {
        let space = self.ledger.space(event.space);
        if let Some(freed) = space.free(event.address) {
            space.note.note_freed(&freed, now, &mut self.accounts);
            space.note.history.record(now, space.bytes());
        }
    }

    /// In ticks since the start.
    pub fn levels_by_site(&self) -> HashMap<Site, Levels> {
        self.accounts.iter().map(|account| (account.site, account.history.steps())).collect()
    }

    /// By position.
    pub fn snapshot(&self) -> Vec<SpaceSnapshot> {
        let spaces = self.ledger.spaces().iter().map(|space| {
            let (peak, mut alive) = (&space.note, HashMap::new());
            let survivors = space.live().filter(|(_, live)| live.note.serial.get() <= peak.serial);
            let all = survivors
                .map(|(_, live)| (live.note.account, live.bytes))
                .chain(peak.freed_since.iter().copied());
            all.for_each(|(account, bytes)| {
                *alive.entry((self.accounts[account as usize].site, bytes)).or_default() += 1
            });
            let (name, history) = (decode(&space.name).into(), peak.history.steps());
            SpaceSnapshot { name, peak_bytes: space.peak_bytes(), peak_at: peak.at, alive, history }
        });
        spaces.collect()
    }
}

impl Peak {
    #[inline]
    fn note_freed(&mut self, freed: &Live<Origin>, now: u64, accounts: &mut [Account]) {
        accounts[freed.note.account as usize].change(now, 0, freed.bytes);
        if freed.note.serial.get() <= self.serial {
            self.freed_since.push((freed.note.account, freed.bytes));
        }
    }
}
