//! The allocations that the guard can reach, by address, and the seals that keep each to its side.
//!
//! On the fake GPU a view checks its own side at each access, but a raw pointer does not. So device
//! memory is sealed between kernels, and host memory during them. A rightful use breaks the seal.

use crate::guard::{Memory, Pages, Rights, fake_gpu};
use crate::state::{BySide, Side, ViewId};
use std::collections::BTreeMap;
use std::ops::Range;

/// Leaves protection for the DualViews.
const MAX_SEALED: usize = 4096;
/// After that many rightful uses, an area is sealed only around sampled kernels.
const EAGER_SEALS: u32 = 16;

pub struct Area {
    pub memory: Memory,
    pub side: Side,
    /// `None` if it is never sealed.
    pub label: Option<Box<[u8]>>,
    /// Its watch protects the pages.
    pub view: Option<ViewId>,
    /// Changes with `view`.
    pub serial: u64,
    pub holds: u32,
    pub is_sealed: bool,
    seals_broken: u32,
    /// Only while it has no view.
    pages: Option<Pages>,
}

#[derive(Default)]
pub struct Areas {
    by_start: BTreeMap<usize, Area>,
    serials: u64,
    /// Those that wait for a seal: at the next event, and at the next sampled kernel.
    unsealed: BySide<[hashbrown::HashSet<usize>; 2]>,
}

impl Areas {
    pub fn add(&mut self, memory: Memory, side: Side, label: Option<&[u8]>) {
        let can_be_sealed =
            memory.owns_its_pages && fake_gpu::activity().is_some() && self.by_start.len() < MAX_SEALED;
        let label = label.filter(|_| can_be_sealed).map(Box::from);
        self.unsealed[side][0].extend(label.is_some().then_some(memory.start));
        self.serials += 1;
        let serial = self.serials;
        let area = Area {
            memory,
            side,
            label,
            view: None,
            serial,
            holds: 0,
            is_sealed: false,
            seals_broken: 0,
            pages: None,
        };
        self.by_start.insert(memory.start, area);
    }

    pub fn remove(&mut self, start: usize) {
        self.by_start.remove(&start);
        self.unsealed.0.iter_mut().flatten().for_each(|waiting| _ = waiting.remove(&start));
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
        self.unseal(start);
        self.serials += 1;
        if let Some(area) = self.by_start.get_mut(&start) {
            (area.view, area.serial, area.pages) = (view, self.serials, None);
        }
    }

    /// Returns the views whose watches must follow.
    pub fn seal(&mut self, side: Side, is_sampled: bool) -> Vec<ViewId> {
        let mut views = Vec::new();
        for waiting in &mut self.unsealed[side][..=usize::from(is_sampled)] {
            waiting.retain(|start| {
                let Some(area) = self.by_start.get_mut(start).filter(|area| area.holds == 0) else {
                    return true;
                };
                area.is_sealed = true;
                views.extend(area.view);
                if area.view.is_none() {
                    area.pages = area.pages.take().or_else(|| Pages::new(area.memory.pages()));
                    area.pages.iter_mut().for_each(|pages| pages.set(|_, _| Rights::None));
                }
                false
            });
        }
        views
    }

    /// A view's watch must follow.
    pub fn unseal(&mut self, start: usize) {
        let Some(area) = self.by_start.get_mut(&start).filter(|area| area.is_sealed) else { return };
        (area.is_sealed, area.seals_broken) = (false, area.seals_broken.saturating_add(1));
        area.pages.iter_mut().for_each(|pages| pages.set(|_, _| Rights::Write));
        self.unsealed[area.side][usize::from(area.seals_broken > EAGER_SEALS)].insert(start);
    }
}
