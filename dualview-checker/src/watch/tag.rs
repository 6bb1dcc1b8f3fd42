//! What is known of one word of a view, and the writes that this leads to.

use crate::findings::How;
use crate::places::PlaceId;
use crate::state::Side;
use hashbrown::HashMap;

/// On which sides a word is stale, and because of which write. 0 where the sides agree.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tag(pub u16);

impl Tag {
    const LOST: u16 = 3;
    /// The word counts as stale even where both sides hold the same.
    const ASSUMED: u16 = 4;
    const WRITE_SHIFT: u32 = 3;

    pub fn stale_bit(side: Side) -> u16 {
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
    pub how: How,
    pub place: PlaceId,
    /// The other side had a marked write then, so it may have been scratch.
    pub was_on_stale_side: bool,
    /// It has gone to a file or another rank, so it may have been made only for that.
    pub was_sent: bool,
    pub loss: Option<Loss>,
}

/// A sync that replaced a write by older values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loss {
    pub sync: PlaceId,
    /// Where the write's mark was overruled, if it had one.
    pub overruled: Option<PlaceId>,
}

impl Write {
    pub fn new(side: Side, how: How, place: PlaceId) -> Self {
        Self { side, how, place, was_on_stale_side: false, was_sent: false, loss: None }
    }
}

#[derive(Default)]
pub struct Writes {
    all: Vec<Write>,
    positions: HashMap<Write, u16>,
}

impl Writes {
    /// It leaves room for each kind of write without its places.
    const MAX_WITH_PLACES: usize = (1 << (u16::BITS - Tag::WRITE_SHIFT)) - 256;

    pub fn tag(&mut self, mut write: Write) -> Tag {
        if self.all.len() >= Self::MAX_WITH_PLACES && !self.positions.contains_key(&write) {
            let loss = write.loss.map(|it| Loss {
                sync: PlaceId::UNKNOWN,
                overruled: it.overruled.and(Some(PlaceId::UNKNOWN)),
            });
            write = Write { place: PlaceId::UNKNOWN, loss, ..write };
        }
        let position = *self.positions.entry(write).or_insert_with(|| {
            self.all.push(write);
            self.all.len() as u16 - 1
        });
        let stale = if write.loss.is_some() { Tag::LOST } else { Tag::stale_bit(write.side.other()) };
        let assumed = if write.how == How::Resized { Tag::ASSUMED } else { 0 };
        Tag(position << Tag::WRITE_SHIFT | assumed | stale)
    }

    pub fn of(&self, tag: Tag) -> Write {
        self.all[usize::from(tag.0 >> Tag::WRITE_SHIFT)]
    }
}
