//! The peak of each memory space, what made it up, and the size over time.

mod history;

use crate::row::ThreadNode;
use hashbrown::HashMap;
use history::BoundedSizeHistory;
use kokkoscope_common::{Allocation, text::decode};
use kokkoscope_memory::{Ledger, Live, SpaceLedger};
use kokkoscope_profile::{POOLS, SizeHistory, pool_of};
use std::num::NonZeroU64;

/// The live memory of one allocation node.
pub struct Account {
    thread_node: ThreadNode,
    bytes: u64,
    history: BoundedSizeHistory<32>,
    /// The most that the space held just after one of these allocations, and when.
    reached: (u64, u64),
}

impl Account {
    pub fn new(thread_node: ThreadNode) -> Self {
        Self { thread_node, bytes: 0, history: BoundedSizeHistory::default(), reached: (0, 0) }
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
    /// The allocation's number among those of all spaces, from 1.
    serial: NonZeroU64,
}

#[derive(Default)]
pub struct Memory {
    ledger: Ledger<Origin, SpaceNote>,
    accounts: Vec<Account>,
    /// The peak of each pool, in the order of `POOLS`.
    pools: [Peak; POOLS.len()],
    last_serial: u64,
    /// Whether sizes over time are kept. Only a profile file needs them.
    keeps_histories: bool,
}

#[derive(Default)]
struct SpaceNote {
    peak: Peak,
    history: BoundedSizeHistory<256>,
    /// The space's position in `POOLS`, which is looked up at its first allocation. The host's space is alone
    /// in its pool, so it gets none and skips that work.
    pool: Option<Option<usize>>,
}

/// A high-water mark. The allocations at the peak are the live ones up to its serial number, and those in
/// `freed_since`. So a new peak copies nothing.
#[derive(Default)]
struct Peak {
    live_bytes: u128,
    bytes: u64,
    serial: u64,
    at: u64,
    freed_since: Vec<(u32, u64)>,
}

pub struct SpaceSnapshot {
    pub name: String,
    pub peak_bytes: u64,
    pub peak_at: u64,
    /// How many allocations of each node and size were alive at the peak.
    pub alive: HashMap<(ThreadNode, u64), u64>,
    /// Steps of (ticks, bytes).
    pub history: Vec<(u64, u64)>,
}

pub struct MemorySnapshot {
    /// The spaces, in the order of the ledger.
    pub spaces: Vec<SpaceSnapshot>,
    /// The pools that have several spaces.
    pub pools: Vec<SpaceSnapshot>,
    /// The live bytes of each allocation node, over the ticks since the start.
    pub histories: HashMap<ThreadNode, SizeHistory>,
    /// The `reached` of each node's account, as (bytes, ticks).
    pub reached: HashMap<ThreadNode, (u64, u64)>,
}

#[cold]
fn shared_pool(space: &[u8]) -> Option<usize> {
    let pool = pool_of(&decode(space)).filter(|_| space != b"Host")?;
    POOLS.iter().position(|it| *it == pool)
}

impl Memory {
    pub fn new(keeps_histories: bool) -> Self {
        Self { keeps_histories, ..Self::default() }
    }

    /// `now` is in ticks since the start. `account_in` gets the position of the space, and finds or adds the
    /// account of the allocation's node.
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
        let account = account_in(space.position, &mut self.accounts);
        let mut pool =
            space.note.pool.get_or_insert_with(|| shared_pool(&space.name)).map(|at| &mut self.pools[at]);
        if let Some(replaced) = space.allocate(event.address, event.bytes, Origin { account, serial }) {
            if self.keeps_histories {
                self.accounts[replaced.note.account as usize].change(now, 0, replaced.bytes);
            }
            space.note.peak.free(&replaced);
            if let Some(pool) = &mut pool {
                pool.free(&replaced);
            }
        }
        if !event.address.is_null() {
            space.note.peak.allocate(event.bytes, serial.get(), now);
            if let Some(pool) = pool {
                pool.allocate(event.bytes, serial.get(), now);
            }
        }
        if self.keeps_histories {
            let account = &mut self.accounts[account as usize];
            if !event.address.is_null() {
                account.change(now, event.bytes, 0);
            }
            space.note.history.record(now, space.bytes());
            if space.bytes() > account.reached.0 {
                account.reached = (space.bytes(), now);
            }
        }
    }

    #[inline(always)]
    pub fn deallocate(&mut self, event: Allocation<'_>, now: u64) {
        let space = self.ledger.space(event.space);
        if let Some(freed) = space.free(event.address) {
            space.note.peak.free(&freed);
            if let Some(Some(at)) = space.note.pool {
                self.pools[at].free(&freed);
            }
            if self.keeps_histories {
                self.accounts[freed.note.account as usize].change(now, 0, freed.bytes);
                space.note.history.record(now, space.bytes());
            }
        }
    }

    /// The bytes of each space, by position.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.ledger.spaces().iter().map(SpaceLedger::bytes)
    }

    pub fn space_names(&self) -> Vec<String> {
        self.ledger.spaces().iter().map(|space| decode(&space.name).into_owned()).collect()
    }

    pub fn snapshot(&self) -> MemorySnapshot {
        let all = self.ledger.spaces();
        let spaces = all.iter().map(|space| SpaceSnapshot {
            history: space.note.history.steps(),
            ..self.at_peak(&decode(&space.name), &space.note.peak, &[space])
        });
        let pools = POOLS.iter().zip(&self.pools).enumerate().filter_map(|(at, (pool, peak))| {
            let members: Vec<_> = all.iter().filter(|space| space.note.pool == Some(Some(at))).collect();
            (members.len() > 1).then(|| self.at_peak(pool.name, peak, &members))
        });
        let histories =
            self.accounts.iter().map(|account| (account.thread_node, account.history.steps())).collect();
        let reached = self.accounts.iter().map(|account| (account.thread_node, account.reached)).collect();
        MemorySnapshot { spaces: spaces.collect(), pools: pools.collect(), histories, reached }
    }

    fn at_peak(&self, name: &str, peak: &Peak, spaces: &[&SpaceLedger<Origin, SpaceNote>]) -> SpaceSnapshot {
        let live = spaces.iter().flat_map(|space| space.live()).map(|(_, live)| live);
        let survivors =
            live.filter(|it| it.note.serial.get() <= peak.serial).map(|it| (it.note.account, it.bytes));
        let mut alive = HashMap::new();
        for (account, bytes) in survivors.chain(peak.freed_since.iter().copied()) {
            *alive.entry((self.accounts[account as usize].thread_node, bytes)).or_default() += 1;
        }
        SpaceSnapshot {
            name: name.into(),
            peak_bytes: peak.bytes,
            peak_at: peak.at,
            alive,
            history: Vec::new(),
        }
    }
}

impl Peak {
    #[inline(always)]
    fn allocate(&mut self, bytes: u64, serial: u64, now: u64) {
        self.live_bytes += u128::from(bytes);
        let live_bytes = self.live_bytes.try_into().unwrap_or(u64::MAX);
        if live_bytes > self.bytes {
            (self.bytes, self.serial, self.at) = (live_bytes, serial, now);
            self.freed_since.clear();
        }
    }

    #[inline(always)]
    fn free(&mut self, freed: &Live<Origin>) {
        self.live_bytes -= u128::from(freed.bytes);
        if freed.note.serial.get() <= self.serial {
            self.freed_since.push((freed.note.account, freed.bytes));
        }
    }
}
