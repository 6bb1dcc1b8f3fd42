//! How rows are referred to while a run is recorded, and how many there may be.

/// How many rows (a label under a path) one thread keeps apart.
pub const MAX_ROWS: usize = 200_000;
pub const MAX_LABEL_BYTES: usize = 64 << 20;
/// The node at the top of each thread's tree. It stands for no frame.
pub const ROOT: u32 = 0;

/// A node together with the thread whose tree it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadNode {
    pub thread: u32,
    pub node: u32,
}

/// A row of a thread: a position in its tree, or in its list of gaps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Row {
    Frame(u32),
    Gap(u32),
}

/// A row together with its thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadRow {
    pub thread: u32,
    pub row: Row,
}

impl From<ThreadNode> for ThreadRow {
    fn from(ThreadNode { thread, node }: ThreadNode) -> Self {
        Self { thread, row: Row::Frame(node) }
    }
}
