//! One use of the application's memory by an instruction.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rights {
    None = libc::PROT_NONE as _,
    Read = libc::PROT_READ as _,
    Write = (libc::PROT_READ | libc::PROT_WRITE) as _,
}

pub struct Access {
    pub bytes: Range<usize>,
    /// Whether the instruction uses the old values.
    pub reads: bool,
    pub writes: bool,
    pub can_single_step: bool,
}

impl Access {
    pub fn rights(&self) -> Rights {
        if self.writes { Rights::Write } else { Rights::Read }
    }
}

pub struct Fault {
    pub address: usize,
    pub access: Access,
    pub instruction: usize,
    pub stack_pointer: usize,
}

pub enum Resume {
    Freely,
    /// The guard wants to protect the pages again after this instruction.
    SingleStep,
}
