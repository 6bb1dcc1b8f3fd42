//! The allocations that the guard can reach, by address.

use crate::guard::Memory;
use crate::state::{Side, ViewId};
use std::collections::BTreeMap;
use std::ops::Range;

pub struct Area {
    pub memory: Memory,
    pub side: Side,
    /// Its watch protects the pages.
    pub view: Option<ViewId>,
    /// Changes with `view`.
    pub serial: u64,
    /// An area without a view counts them too, since it may get one while a transfer is under way.
    pub holds: u32,
}

#[derive(Default)]
pub struct Areas {
    by_start: BTreeMap<usize, Area>,
    serials: u64,
}

impl Areas {
    pub fn add(&mut self, memory: Memory, side: Side) {
        self.serials += 1;
        self.by_start.insert(memory.start, Area { memory, side, view: None, serial: self.serials, holds: 0 });
    }

    pub fn remove(&mut self, start: usize) {
        self.by_start.remove(&start);
    }

    pub fn get(&mut self, start: usize) -> Option<&mut Area> {
        self.by_start.get_mut(&start)
    }

    /// The starts of the areas that these addresses touch.
    pub fn over(&self, bytes: &Range<usize>) -> impl Iterator<Item = usize> {
        let end = |it: &Memory| if it.owns_its_pages { it.pages().end } else { it.start + it.bytes };
        let before_end = self.by_start.range(..bytes.end).rev().map(|(_, area)| area.memory);
        before_end.take_while(move |it| !bytes.is_empty() && end(it) > bytes.start).map(|it| it.start)
    }

    pub fn set_view(&mut self, start: usize, view: Option<ViewId>) {
        self.serials += 1;
        if let Some(area) = self.by_start.get_mut(&start) {
            (area.view, area.serial) = (view, self.serials);
        }
    }
}
