//! An *origin* says why a word is stale or uninitialized. The shadow has room for a number only, so origins are
//! interned.

use crate::call_site::CallSite;
use crate::events::Space;
use hashbrown::HashMap;
use std::sync::Arc;

pub type OriginId = u16;
pub const NO_ORIGIN: OriginId = 0;
/// Beyond this many, origins lose their call sites. The remaining numbers are enough for all origins without any.
const MOST_WITH_SITES: usize = OriginId::MAX as usize - 1024;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    Write(Write),
    Copied(Copied),
}

/// The change to one copy of a view that has left the others stale.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Write {
    pub kind: WriteKind,
    pub site: Option<Arc<CallSite>>,
    /// The space of the copy that has the newer value.
    pub space: Space,
    pub status: WriteStatus,
    /// The call that has set the status.
    pub status_site: Option<Arc<CallSite>>,
    /// The copy that has put older values over this write, if there was one.
    pub overwrite: Option<Overwrite>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum WriteKind {
    Wrote,
    /// A file or a message may have been shorter than its buffer, so only the words that have changed count.
    Received,
    /// The stale copy was made after the write, whose call site is therefore unknown.
    MadeMirror,
    /// Uninstrumented code has written, and the call site is where that was noticed.
    Uninstrumented,
}

/// What a DualView's calls have said about a write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum WriteStatus {
    Open,
    /// The other side was marked at the time, so the write may be scratch.
    OnStaleSide,
    /// The write has gone to a file or another rank without a mark, so it may have been made only for that.
    Sent,
    /// `clear_sync_state()` has dropped the write's mark.
    Cleared,
    /// The sync of a subview has dropped the write's mark.
    LeftOutOfSync,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Overwrite {
    pub site: Option<Arc<CallSite>>,
    pub was_marked: bool,
}

/// Uninitialized bytes that have come from another view.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Copied {
    pub label: Arc<str>,
    pub space: Space,
    pub allocated: Arc<CallSite>,
    /// Where the program's own code has read the bytes. It then stored a zero, which may or may not have been a plain
    /// copy.
    pub read: Option<Arc<CallSite>>,
}

impl Write {
    pub fn new(kind: WriteKind, site: Option<Arc<CallSite>>, space: Space) -> Self {
        Self { kind, site, space, status: WriteStatus::Open, status_site: None, overwrite: None }
    }
}

#[derive(Default)]
pub struct Origins {
    all: Vec<Origin>,
    ids: HashMap<Origin, OriginId>,
}

impl Origins {
    pub fn id(&mut self, mut origin: Origin) -> OriginId {
        if self.all.len() >= MOST_WITH_SITES && !self.ids.contains_key(&origin) {
            let Origin::Write(write) = &mut origin else { return NO_ORIGIN };
            (write.site, write.status_site) = (None, None);
            write.overwrite = write.overwrite.take().map(|overwrite| Overwrite { site: None, ..overwrite });
        }
        *self.ids.entry(origin).or_insert_with_key(|origin| {
            self.all.push(origin.clone());
            self.all.len() as OriginId
        })
    }

    pub fn of_write(&mut self, write: Write) -> OriginId {
        self.id(Origin::Write(write))
    }

    fn get(&self, id: OriginId) -> Option<&Origin> {
        self.all.get(usize::from(id).checked_sub(1)?)
    }

    pub fn write(&self, id: OriginId) -> Option<&Write> {
        if let Origin::Write(write) = self.get(id)? { Some(write) } else { None }
    }

    pub fn copied(&self, id: OriginId) -> Option<&Copied> {
        if let Origin::Copied(copied) = self.get(id)? { Some(copied) } else { None }
    }
}
