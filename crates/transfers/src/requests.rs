//! The functions of MPI that start, complete or free requests.

use kokkoscope_relink::Arguments;
use std::ffi::c_int;
use std::sync::LazyLock;

/// How a call tells which of its requests it has completed. Numbers are positions among the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completed {
    All,
    AllIf(usize),
    /// The index is negative if there is none.
    Index,
    /// A count, followed by that many indices.
    Indices,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Starts,
    Completes(Completed),
    Frees,
}

/// A function that takes one request first, or a count and an array of them.
#[derive(Clone, Copy)]
pub struct RequestCall {
    pub effect: Effect,
    pub is_array: bool,
}

impl RequestCall {
    pub fn named(symbol: &str) -> Option<Self> {
        use {Completed::*, Effect::*};
        let (effect, is_array) = match kokkoscope_mpi::function_of(symbol)?.0 {
            "Start" => (Starts, false),
            "Startall" => (Starts, true),
            "Wait" => (Completes(All), false),
            "Waitall" => (Completes(All), true),
            "Test" => (Completes(AllIf(1)), false),
            "Testall" => (Completes(AllIf(2)), true),
            "Waitany" | "Testany" => (Completes(Index), true),
            "Waitsome" | "Testsome" => (Completes(Indices), true),
            "Request_free" => (Frees, false),
            _ => return None,
        };
        Some(Self { effect, is_array })
    }

    /// Yields the address of each request, or none with an unknown MPI.
    pub fn request_addresses(self, arguments: &Arguments) -> impl Iterator<Item = usize> + use<> {
        let (first, count) =
            if self.is_array { (arguments[1], arguments[0] as c_int) } else { (arguments[0], 1) };
        let bytes = *HANDLE_BYTES;
        (0..count.max(0) as usize).map_while(move |index| Some(first + index * bytes?))
    }
}

static HANDLE_BYTES: LazyLock<Option<usize>> = LazyLock::new(kokkoscope_mpi::handle_bytes);

/// Whether [`RequestCall::request_addresses`] knows this MPI.
pub fn can_follow_requests() -> bool {
    HANDLE_BYTES.is_some()
}

/// Returns the low 32 bits of a request's handle, which identify it.
///
/// # Safety
/// There is a request at this address.
pub unsafe fn handle_at(address: usize) -> u32 {
    // SAFETY: the caller promises a request.
    unsafe { (address as *const u32).read() }
}

impl Completed {
    /// Whether the call has completed the request with this index.
    ///
    /// # Safety
    /// The arguments are those of such a call, which has succeeded.
    pub unsafe fn has(self, arguments: &Arguments, index: usize) -> bool {
        // SAFETY: the call has filled its output arguments.
        let output =
            |position: usize, at: usize| unsafe { (arguments[position] as *const c_int).add(at).read() };
        match self {
            Self::All => true,
            Self::AllIf(flag) => output(flag, 0) != 0,
            Self::Index => output(2, 0) == index as c_int,
            Self::Indices => (0..output(2, 0).max(0) as usize).any(|at| output(3, at) == index as c_int),
        }
    }
}
