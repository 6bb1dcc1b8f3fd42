//! A write to a local variable that another thread or lane has missed.

use crate::events::Construct;

/// The instruction that has written a variable, the construct that it is in, and who has then used another copy.
pub struct MissedWrite {
    pub write: usize,
    pub construct: Construct,
    pub used: Use,
}

#[derive(Clone, Copy)]
pub enum Use {
    InSingle(usize, Construct),
    InReduction,
    /// Outside a loop, the others may mean to contribute what they had before.
    ByOthers {
        code: usize,
        is_in_loop: bool,
    },
}

impl MissedWrite {
    pub fn is_certain(&self) -> bool {
        !matches!(self.used, Use::ByOthers { is_in_loop: false, .. })
    }
}
