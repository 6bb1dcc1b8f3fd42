//! What is known of one word of a view, and the table of writes that tags point into.

use crate::tracker::{ChangeKind, LocationId, Side};
use hashbrown::HashMap;

/// On which sides a word is stale, and because of which write.
///
/// The two lowest bits are the sides, the third is `ASSUMED`, and the rest is an index into [`Writes`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tag(pub u16);

impl Tag {
    /// The sides agree.
    pub const NONE: Self = Self(0);
    const LOST: u16 = 3;
    /// The word counts as stale even where both sides hold the same.
    const ASSUMED: u16 = 4;
    const WRITE_SHIFT: u32 = 3;

    fn stale_bit(side: Side) -> u16 {
        1 << side as u16
    }

    pub fn is_stale(self, side: Side) -> bool {
        self.0 & Self::stale_bit(side) != 0
    }

    /// Neither side has the newest value any more.
    pub fn is_lost(self) -> bool {
        self.0 & Self::LOST == Self::LOST
    }

    pub fn is_assumed(self) -> bool {
        self.0 & Self::ASSUMED != 0
    }

    pub fn is_newer_on(self, side: Side) -> bool {
        self.0 & Self::LOST == Self::stale_bit(side.other())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Write {
    pub side: Side,
    pub kind: ChangeKind,
    pub location: LocationId,
    /// The other side had a marked write then, so this one may have been scratch.
    pub was_on_stale_side: bool,
    /// The data has gone to a file or another rank, so it may have been made only for that.
    pub was_sent: bool,
    pub loss: Option<Loss>,
}

/// A sync that replaced a write by older values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loss {
    pub sync: LocationId,
    /// Where the write's mark was overruled, if it had one.
    pub overruled: Option<LocationId>,
}

impl Write {
    pub fn new(side: Side, kind: ChangeKind, location: LocationId) -> Self {
        Self { side, kind, location, was_on_stale_side: false, was_sent: false, loss: None }
    }
}

#[derive(Default)]
pub struct Writes {
    all: Vec<Write>,
    positions: HashMap<Write, u16>,
}

impl Writes {
    /// The rest of the indices are left for each kind of write without its locations.
    const MAX_WITH_LOCATIONS: usize = (1 << (u16::BITS - Tag::WRITE_SHIFT)) - 256;

    pub fn tag(&mut self, mut write: Write) -> Tag {
        if self.all.len() >= Self::MAX_WITH_LOCATIONS && !self.positions.contains_key(&write) {
            let loss = write.loss.map(|it| Loss {
                sync: LocationId::UNKNOWN,
                overruled: it.overruled.and(Some(LocationId::UNKNOWN)),
            });
            write = Write { location: LocationId::UNKNOWN, loss, ..write };
        }
        let position = *self.positions.entry(write).or_insert_with(|| {
            self.all.push(write);
            self.all.len() as u16 - 1
        });
        let stale = if write.loss.is_some() { Tag::LOST } else { Tag::stale_bit(write.side.other()) };
        let assumed = if write.kind == ChangeKind::Resized { Tag::ASSUMED } else { 0 };
        Tag(position << Tag::WRITE_SHIFT | assumed | stale)
    }

    pub fn of(&self, tag: Tag) -> Write {
        self.all[usize::from(tag.0 >> Tag::WRITE_SHIFT)]
    }
}
