//! One use of the application's memory, by an instruction or by a call.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rights {
    None = libc::PROT_NONE as _,
    Read = libc::PROT_READ as _,
    Write = (libc::PROT_READ | libc::PROT_WRITE) as _,
}

pub struct Access {
    pub bytes: Range<usize>,
    /// Whether it uses the old values.
    pub reads: bool,
    pub writes: bool,
    pub can_run_alone: bool,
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
    /// The tracker wants to close the pages again after this instruction.
    OneInstruction,
}

/// A buffer of a system call or of MPI.
pub struct Lent {
    pub bytes: Range<usize>,
    /// If not, the call may use any part of the views that `bytes` touches.
    pub is_exact: bool,
    pub is_written: bool,
}

/// How long a call's buffers are in use.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Return,
    /// The request at this position among the arguments completes.
    Request(usize),
    Freed,
}
