//! How rows are referred to while a run is recorded, and how many there may be.

/// How many rows (a label under a path) one thread keeps apart.
pub const MAX_ROWS: usize = 200_000;
pub const MAX_LABEL_BYTES: usize = 64 << 20;
pub const ROOT: u32 = 0;

/// A node of one thread's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub thread: u32,
    pub node: u32,
}

/// A node or a gap of a thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Frame(u32),
    Gap(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub thread: u32,
    pub place: Place,
}

impl From<Site> for Spot {
    fn from(Site { thread, node }: Site) -> Self {
        Self { thread, place: Place::Frame(node) }
    }
}
