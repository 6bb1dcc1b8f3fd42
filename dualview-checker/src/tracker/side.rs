//! How a view and one of its two sides are named.

use kokkoscope_common::Address;
use std::ops::{Index, IndexMut};

/// An index among the tracker's views.
pub type ViewId = u32;

/// The order is that of Kokkos's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Host, Self::Device];

    /// The side that a DualView event names.
    pub fn of(address: Address) -> Self {
        match address {
            Address::Host(_) => Self::Host,
            Address::Device(_) => Self::Device,
        }
    }

    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    pub fn name(self) -> &'static str {
        ["host", "device"][self as usize]
    }
}

/// One `T` for each side.
#[derive(Clone, Copy, Debug, Default)]
pub struct BySide<T>(pub [T; 2]);

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self.0[side as usize]
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self.0[side as usize]
    }
}
