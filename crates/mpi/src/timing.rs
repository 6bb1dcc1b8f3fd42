//! Tells a tool of each call that the application makes to communicate or wait.

#![allow(unsafe_code)]

use crate::buffers::{ranks_in, size_of_type};
use kokkoscope_common::Setting;
use kokkoscope_common::boundary::{enter, takes_events};
use kokkoscope_relink::{Arguments, Handler, Intercepted};
use std::ffi::c_int;
use std::sync::OnceLock;

pub const CALLS: Setting = Setting::flag(
    "KOKKOSCOPE_MPI_CALLS",
    "Time the program's MPI calls, and count their bytes. `kokkoscope run` turns it on.",
);

pub trait CallTimer: Sync {
    /// `caller` tells the places of one function apart. False if the call is not to be timed.
    fn mpi_begins(&self, name: &str, caller: usize) -> bool;

    fn mpi_ends(&self, bytes: u64);
}

static TIMER: OnceLock<&'static dyn CallTimer> = OnceLock::new();

/// Does nothing unless the user has asked for it.
pub fn time_calls(timer: &'static dyn CallTimer) {
    if CALLS.is_on() && TIMER.set(timer).is_ok() {
        time_calls_of_new_libraries();
    }
}

/// For an MPI that is loaded after Kokkos, as from Python. It is quick if nothing has been loaded.
pub fn time_calls_of_new_libraries() {
    let Some(&timer) = TIMER.get() else { return };
    kokkoscope_relink::cover_new_libraries(|symbol| {
        // Fortran's bindings call the second.
        let name = symbol.strip_prefix("MPI_").or(symbol.strip_prefix("PMPI_"))?;
        let (name, has_large_counts) = name.strip_suffix("_c").map_or((name, false), |name| (name, true));
        let (size, title) = (size_of_message(name)?, format!("MPI_{name}"));
        // SAFETY: these are the arguments of that function.
        Some(Box::new(move |call| unsafe { timed(timer, &title, size, has_large_counts, call) }) as Handler)
    });
}

/// Which arguments give a call's bytes, by their position.
#[derive(Clone, Copy)]
enum Size {
    Nothing,
    /// A count, followed by a datatype.
    Items(usize),
    /// The same, unless the rank at the second position is negative. MPI then ignores them.
    WithRank(usize, usize),
    /// The same after a buffer, unless that is `MPI_IN_PLACE`.
    OfBuffer(usize, Option<usize>),
    /// The counts, datatype and communicator of `MPI_Alltoallv`.
    ForEachRank,
}

/// `None` for the functions that neither communicate nor wait.
fn size_of_message(name: &str) -> Option<Size> {
    let name = name.to_ascii_lowercase();
    let blocking = |name: &str| {
        Some(match name {
            "send" | "ssend" | "bsend" | "rsend" | "sendrecv" | "sendrecv_replace" | "bcast" => {
                Size::WithRank(1, 3)
            }
            "put" | "get" | "accumulate" | "rput" | "rget" | "raccumulate" => Size::WithRank(1, 3),
            "recv" | "mrecv" => Size::Items(1),
            "allreduce" | "scan" | "exscan" | "reduce_scatter_block" => Size::Items(2),
            "reduce" => Size::WithRank(2, 5),
            "allgather" | "alltoall" | "neighbor_allgather" | "neighbor_alltoall" => Size::Items(4),
            "gather" => Size::OfBuffer(1, Some(6)),
            "gatherv" => Size::OfBuffer(1, Some(7)),
            "allgatherv" => Size::OfBuffer(1, None),
            "scatter" => Size::OfBuffer(4, Some(6)),
            "scatterv" => Size::OfBuffer(5, Some(7)),
            "alltoallv" => Size::ForEachRank,
            "file_read" | "file_read_all" | "file_write" | "file_write_all" => Size::Items(2),
            "file_read_at" | "file_read_at_all" | "file_write_at" | "file_write_at_all" => Size::Items(3),
            "barrier" | "probe" | "mprobe" | "start" | "startall" | "alltoallw" | "reduce_scatter" => {
                Size::Nothing
            }
            "wait" | "waitall" | "waitany" | "waitsome" | "test" | "testall" | "testany" | "testsome" => {
                Size::Nothing
            }
            "neighbor_allgatherv" | "neighbor_alltoallv" | "neighbor_alltoallw" => Size::Nothing,
            "comm_dup" | "comm_split" | "comm_split_type" | "comm_create" | "cart_create" => Size::Nothing,
            "win_create" | "win_allocate" | "win_free" | "win_fence" | "win_start" | "win_complete" => {
                Size::Nothing
            }
            "win_wait" | "win_lock" | "win_unlock" | "win_lock_all" | "win_unlock_all" => Size::Nothing,
            "win_flush" | "win_flush_all" | "get_accumulate" | "fetch_and_op" | "compare_and_swap" => {
                Size::Nothing
            }
            "file_open" | "file_close" | "file_sync" => Size::Nothing,
            _ => return None,
        })
    };
    blocking(&name).or_else(|| blocking(name.strip_prefix('i')?))
}

/// Ends the call also if an error handler throws.
struct Running(&'static dyn CallTimer, u64);

impl Drop for Running {
    fn drop(&mut self) {
        enter(|| self.0.mpi_ends(self.1));
    }
}

unsafe fn timed(
    timer: &'static dyn CallTimer,
    name: &str,
    size: Size,
    is_large: bool,
    call: Intercepted,
) -> usize {
    let mut running =
        enter(|| takes_events() && timer.mpi_begins(name, call.caller)).then(|| Running(timer, 0));
    // SAFETY: the arguments are untouched. Once MPI has accepted them, it is safe to ask about them.
    unsafe {
        let result = call.pass_on();
        if let Some(running) = running.as_mut().filter(|_| result as c_int == 0) {
            running.1 = enter(|| bytes(size, is_large, &call.arguments)).unwrap_or(0);
        }
        result
    }
}

unsafe fn bytes(size: Size, is_large: bool, arguments: &Arguments) -> Option<u64> {
    let is_rank = |at: usize| arguments[at] as c_int >= 0;
    // It is 1 or -1, by the ABI.
    let is_in_place = |at: usize| (arguments[at] as isize).unsigned_abs() == 1;
    let items =
        |at: usize| (if is_large { arguments[at] as i64 } else { (arguments[at] as c_int).into() }, at + 1);
    let (count, datatype) = match size {
        Size::Items(at) => items(at),
        Size::WithRank(at, rank) if is_rank(rank) => items(at),
        Size::OfBuffer(at, root) if !is_in_place(at - 1) && root.is_none_or(is_rank) => items(at),
        Size::ForEachRank if !is_in_place(0) && !is_large => {
            // SAFETY: the call has read as many counts.
            let counts =
                unsafe { std::slice::from_raw_parts(arguments[1] as *const c_int, ranks_in(arguments[8])?) };
            (counts.iter().copied().map(i64::from).sum(), 3)
        }
        _ => return None,
    };
    // An empty message need not have a datatype.
    let count = u64::try_from(count).ok().filter(|&count| count > 0)?;
    count.checked_mul(size_of_type(arguments[datatype])?)
}
