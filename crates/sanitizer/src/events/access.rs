//! An access to memory, and an index that is out of bounds.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Read,
    Write,
    /// An atomic read and write.
    Update,
    /// A read of a whole struct, or by `memcpy`, which may take padding and unused elements along.
    BulkRead,
}

impl Kind {
    #[inline(always)]
    pub fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::Update)
    }

    pub(crate) fn role(self) -> &'static str {
        if self.is_write() { "written" } else { "read" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomicity {
    Plain,
    Atomic,
    CompareExchange,
}

/// What makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// An instruction of the program, by its address.
    Code(usize),
    /// A function such as `memcpy` or `fwrite`, and where it is called.
    Function(&'static str, usize),
    /// A call of MPI, which may be GPU-aware.
    Mpi(usize),
    /// Kokkos's `deep_copy`, which reaches all memory.
    CopyEngine,
}

impl Agent {
    /// Returns the address in the program of the access or of the call.
    #[inline(always)]
    pub fn instruction(self) -> Option<usize> {
        match self {
            Self::Code(address) | Self::Function(_, address) | Self::Mpi(address) => Some(address),
            Self::CopyEngine => None,
        }
    }
}

#[derive(Clone)]
pub struct Access {
    pub bytes: Range<usize>,
    pub kind: Kind,
    pub agent: Agent,
    pub atomicity: Atomicity,
}

impl Access {
    pub fn plain(bytes: Range<usize>, kind: Kind, agent: Agent) -> Self {
        Self { bytes, kind, agent, atomicity: Atomicity::Plain }
    }

    #[inline(always)]
    pub(crate) fn is_atomic(&self) -> bool {
        self.atomicity != Atomicity::Plain
    }

    pub(crate) fn verb(&self) -> &'static str {
        if self.kind.is_write() { "wrote" } else { "read" }
    }

    pub(crate) fn role(&self) -> &'static str {
        self.kind.role()
    }
}

/// An index beyond an extent. Programs take such an address as an end, so only a use of the element is a bug.
pub struct Index {
    pub data: usize,
    pub element: Range<usize>,
    pub indices: Vec<i64>,
    pub extents: Vec<usize>,
}
