//! A write to a local variable that another thread or lane has missed.

use crate::events::Construct;

/// The instruction that has written a variable, the construct that it is in, and the use of another copy.
pub struct MissedWrite {
    pub write: usize,
    pub construct: Construct,
    pub used: Use,
}

#[derive(Clone, Copy)]
pub enum Use {
    InSingle(usize, Construct),
    InReduction,
    /// Another thread or lane has read its own copy. Outside a loop, it may mean to contribute what it had before.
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
