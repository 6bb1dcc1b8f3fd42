//! The calls of a DualView.

/// As a position in Kokkos's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

#[derive(Clone, Copy, Debug)]
pub enum DualViewEvent {
    /// It has new sides.
    Made,
    /// These two come after Kokkos has changed the flags.
    Marked(Side),
    Synced(Side),
    /// `clear_sync_state()` is about to.
    Clearing,
}

pub struct DualView {
    /// The addresses of the host's and of the device's side.
    pub sides: [usize; 2],
    pub bytes: usize,
    pub flags: usize,
    pub aborts_if_both_are_marked: bool,
}
