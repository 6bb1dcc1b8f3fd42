//! The access history of one view: the records of the kernels of one instance, for each *granule* of up to eight bytes.
//!
//! One record of each kind is enough. A launch runs depth first, so an access that conflicts with any earlier read also
//! conflicts with the one that is kept (Feng and Leiserson, "Efficient detection of determinacy races in Cilk
//! programs").

use super::Step;
use crate::events::Instance;
use crate::shadow::block::Block;
use crate::shadow::cells::{Cells, Zeroable};
use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

pub const MOST_INSTRUCTIONS: usize = 1 << 22;

/// One access to a granule: its step, its bytes, its instruction, and whether it was a *silent* store, which changed
/// nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Record(u64);

impl Zeroable for Record {}

impl Record {
    const SILENT: u64 = 1 << 40;
    /// A record among the reads has this bit if it stands for a store of the value that others store too.
    const STORE: u64 = 1 << 41;

    #[inline]
    pub fn new(step: Step, bytes: u8, instruction: u32) -> Self {
        Self(u64::from(step) | u64::from(bytes) << 32 | u64::from(instruction) << 42)
    }

    #[inline]
    pub fn step(self) -> Step {
        self.0 as Step
    }

    #[inline]
    pub fn bytes(self) -> u8 {
        (self.0 >> 32) as u8
    }

    pub fn instruction(self) -> usize {
        (self.0 >> 42) as usize
    }

    #[inline]
    pub fn is_silent(self) -> bool {
        self.0 & Self::SILENT != 0
    }

    pub fn is_store(self) -> bool {
        self.0 & Self::STORE != 0
    }

    pub fn as_store(self) -> Self {
        Self(self.0 | Self::STORE)
    }

    pub fn silent(self) -> Self {
        Self(self.0 | Self::SILENT)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl RecordKind {
    #[inline]
    pub fn of(is_write: bool, is_atomic: bool) -> Self {
        [[Self::Read, Self::AtomicRead], [Self::Write, Self::AtomicWrite]][usize::from(is_write)]
            [usize::from(is_atomic)]
    }

    #[inline]
    pub fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    /// Returns the kinds that conflict with this one, writes first.
    #[inline]
    pub fn conflicting(self) -> &'static [Self] {
        match self {
            Self::Write => &[Self::Write, Self::AtomicWrite, Self::Read, Self::AtomicRead],
            Self::Read => &[Self::Write, Self::AtomicWrite],
            Self::AtomicWrite => &[Self::Write, Self::Read],
            Self::AtomicRead => &[Self::Write],
        }
    }
}

pub struct History {
    pub instance: Instance,
    /// The first step of the latest launch that has used the view.
    pub last_launch: AtomicU32,
    range: Range<usize>,
    /// The size of a granule is two to this power.
    shift: u32,
    /// The records of each kind are allocated at its first access, and are `None` if that has failed.
    records: [OnceLock<Option<Cells<Record>>>; 4],
}

impl History {
    pub fn new(block: &Block, instance: Instance) -> Self {
        let shift = match block.shape.element_bytes {
            8 => 3,
            bytes => bytes.trailing_zeros().min(2),
        };
        Self {
            instance,
            last_launch: 0.into(),
            range: block.range.clone(),
            shift,
            records: Default::default(),
        }
    }

    /// Yields the address of each granule that these bytes touch, with a bit for each of its bytes that is among them.
    #[inline]
    pub fn granules(&self, bytes: Range<usize>) -> impl Iterator<Item = (usize, u8)> + use<> {
        let (size, mut next) = (1 << self.shift, bytes.start);
        std::iter::from_fn(move || {
            let (start, granule) = (next, next & !(size - 1));
            next = granule + size;
            let bits = |end: usize| (1_u32 << (end - granule)) - 1;
            (start < bytes.end).then(|| (granule, (bits(next.min(bytes.end)) ^ bits(start)) as u8))
        })
    }

    pub fn granule_of(&self, address: usize) -> usize {
        address >> self.shift << self.shift
    }

    #[inline]
    pub fn granule_at(&self, granule: usize) -> Range<usize> {
        granule..granule + (1 << self.shift)
    }

    #[inline]
    pub fn get(&self, kind: RecordKind, granule: usize) -> Record {
        match self.records[kind as usize].get() {
            Some(Some(records)) => records[(granule - self.range.start) >> self.shift].get(),
            _ => Record::default(),
        }
    }

    #[inline]
    pub fn cell(&self, kind: RecordKind, granule: usize) -> Option<&Cell<Record>> {
        let records =
            self.records[kind as usize].get_or_init(|| Cells::zeroed((self.range.len() >> self.shift) + 1));
        Some(&records.as_ref()?[(granule - self.range.start) >> self.shift])
    }

    /// Returns the first of these bytes that has a conflicting record from step `since` on, and that record.
    pub fn first_conflict(
        &self,
        bytes: Range<usize>,
        kind: RecordKind,
        since: Step,
    ) -> Option<(usize, Record)> {
        let mut kinds = kind.conflicting().iter().filter(|it| self.records[**it as usize].get().is_some());
        kinds.find_map(|&kind| {
            self.granules(bytes.clone()).find_map(|(granule, bits)| {
                let record = self.get(kind, granule);
                let shared = record.bytes() & bits;
                (record.step() >= since && shared != 0)
                    .then(|| (granule + shared.trailing_zeros() as usize, record))
            })
        })
    }

    /// Gives the whole pages of records back to the system, which clears them.
    pub fn forget(&self) {
        for records in self.records.iter().filter_map(|it| it.get()?.as_ref()) {
            records.release_pages();
        }
    }
}
