//! The calls of a DualView.

/// A side of a DualView. The values are the positions of the sides' counters in Kokkos's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

#[derive(Clone, Copy, Debug)]
pub enum DualViewEvent {
    /// The DualView has new sides.
    Made,
    /// `Marked` and `Synced` come after Kokkos has changed the flags.
    Marked(Side),
    Synced(Side),
    /// `clear_sync_state()` is about to clear the flags.
    Clearing,
}

pub struct DualView {
    /// The addresses of the host's and of the device's side.
    pub sides: [usize; 2],
    pub bytes: usize,
    pub flags: usize,
    pub aborts_if_both_are_marked: bool,
}
