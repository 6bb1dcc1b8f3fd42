//! Work that outlasts its call: the queues of execution space instances, and the buffers and requests of I/O and MPI.

use super::access::Agent;
use std::ops::Range;

pub type Instance = u32;

/// Why the host waits for an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Fence,
    /// A reduction into a view on the host, for which HIP does not wait.
    ResultOnHost,
    /// A copy within the host's memory, for which SYCL does not wait.
    CopyOnHost,
}

/// A buffer that goes to or comes from a file or another rank.
#[derive(Clone)]
pub struct Transfer {
    pub bytes: Range<usize>,
    /// Whether `bytes` are just what the call uses. If not, it may use any part of the view.
    pub is_exact: bool,
    pub is_received: bool,
    pub agent: Agent,
}

impl Transfer {
    /// The bytes that the call is sure to use.
    pub(crate) fn certain_bytes(&self) -> Range<usize> {
        if self.is_exact { self.bytes.clone() } else { self.bytes.start..self.bytes.start + 1 }
    }
}

/// An MPI request as the program holds it. MPI gives one handle to all requests that complete at once, so the address
/// tells those apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Request {
    pub handle: u32,
    pub address: usize,
}
