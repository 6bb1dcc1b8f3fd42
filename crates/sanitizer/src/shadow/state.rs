//! The bits of a byte's state. A byte of a view that has only `VIEW` and a side's bit needs no attention.

use crate::events::Space;

/// Each byte of an allocation but scratch has this bit, so that a thread can trap on them all.
pub const VIEW: u8 = 1;
pub const NOT_FOR_HOST: u8 = 2;
pub const NOT_FOR_DEVICE: u8 = 4;
/// The state of the margins around a view, and of freed memory.
pub const NO_ACCESS: u8 = VIEW | NOT_FOR_HOST | NOT_FOR_DEVICE;
/// Nothing has written the byte. It holds poison, unless the state is also `ZEROED`.
pub const UNINITIALIZED: u8 = 8;
/// The poison has been replaced with a zero, for the program to read.
pub const ZEROED: u8 = 16;
/// Another copy of the view was written later. If no copy is current, the value is lost.
pub const STALE: u8 = 32;
/// A write must trap, since it makes other copies stale or changes why they are.
pub const WATCHED: u8 = 64;
/// The host and the device may both use the byte, so each access of a kernel is recorded.
pub const SHARED: u8 = 128;
/// The byte is on a fiber's stack. The bit can be shared, since in a view it comes only with `UNINITIALIZED`, which
/// traps.
pub const STACK: u8 = ZEROED;

pub const VIEW_OR_SCRATCH: u8 = VIEW | NOT_FOR_HOST;
pub const UNSET: u8 = UNINITIALIZED | ZEROED;
pub const TRAPS_READ: u8 = UNINITIALIZED | STALE;
pub const TRAPS_WRITE: u8 = TRAPS_READ | WATCHED;

impl Space {
    /// Returns the state of an initialized byte that no mirror shares.
    pub fn state(self) -> u8 {
        match self {
            Self::Host => VIEW | NOT_FOR_DEVICE,
            Self::Device => VIEW | NOT_FOR_HOST,
            Self::Scratch => NOT_FOR_HOST,
            Self::Shared => VIEW | SHARED,
        }
    }
}
