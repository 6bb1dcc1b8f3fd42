//! Whether a GPU orders two steps of a launch.

/// How an earlier step relates to the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Ordered,
    OtherIteration,
    OtherThread,
    OtherLane,
    /// Another lane of this thread has run the same code, outside any vector loop.
    InStep,
    /// The earlier step is the same index in the first pass of a scan.
    FirstPass,
    /// Another thread has added the same result of the team, atomically.
    SameResult,
}

impl Relation {
    #[inline]
    pub fn is_concurrent(self) -> bool {
        matches!(self, Self::OtherIteration | Self::OtherThread | Self::OtherLane)
    }
}
