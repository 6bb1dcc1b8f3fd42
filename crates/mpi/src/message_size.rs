//! Which of MPI's functions communicate or wait, and how many bytes a call of one has.

#![allow(unsafe_code)]

use crate::abi::Constants;
use crate::library::{Handle, constants};
use kokkoscope_relink::{Arguments, Callee};
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

type Question<Answer = c_int> = extern "C" fn(Handle, &mut Answer) -> c_int;

/// Looked up at the first call that names a special rank or a message.
static CONSTANTS: LazyLock<Option<Constants>> = LazyLock::new(constants);

/// Measures the calls of one function, by asking the MPI that it belongs to.
#[derive(Clone, Copy)]
pub struct Sizer {
    size: Size,
    is_large: bool,
    type_size: Option<Question<i64>>,
    comm_size: Option<Question>,
    is_between_groups: Option<Question>,
}

/// Which arguments give a call's bytes, by their position.
#[derive(Clone, Copy)]
pub enum Size {
    Nothing,
    /// A count, followed by a datatype.
    Items(usize),
    /// A count and a datatype, unless the rank at the second position is `MPI_PROC_NULL`.
    WithRank(usize, usize),
    /// The count and datatype of `MPI_Mrecv`, unless its message is from `MPI_PROC_NULL`.
    OfMessage,
    /// A count and a datatype after a buffer, unless that is `MPI_IN_PLACE`.
    OfBuffer(usize, Option<usize>),
    /// The counts, datatype and communicator of `MPI_Alltoallv`.
    ForEachRank,
}

/// `None` for the functions that neither communicate nor wait.
pub fn size_of_message(name: &str) -> Option<Size> {
    let name = name.to_ascii_lowercase();
    let blocking = |name: &str| {
        Some(match name {
            "send" | "ssend" | "bsend" | "rsend" | "recv" | "sendrecv" | "sendrecv_replace" | "bcast" => {
                Size::WithRank(1, 3)
            }
            "put" | "get" | "accumulate" | "rput" | "rget" | "raccumulate" => Size::WithRank(1, 3),
            "mrecv" => Size::OfMessage,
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

impl Sizer {
    pub fn new(size: Size, is_large: bool, callee: &Callee<'_>) -> Self {
        // SAFETY: the standard gives each its signature.
        unsafe {
            let [comm_size, is_between_groups] = ["PMPI_Comm_size", "PMPI_Comm_test_inter"]
                .map(|name| Some(std::mem::transmute::<*mut c_void, Question>(callee.sibling(name)?)));
            // The form without `_x` cannot answer for a type above 2 GiB.
            let type_size = callee.sibling("PMPI_Type_size_x");
            let type_size = type_size.map(|it| std::mem::transmute::<*mut c_void, Question<i64>>(it));
            Self { size, is_large, type_size, comm_size, is_between_groups }
        }
    }

    /// Whether the call receives `MPI_MESSAGE_NO_PROC`. Ask before it, since it overwrites that handle.
    pub unsafe fn receives_nothing(&self, arguments: &Arguments) -> bool {
        let (Size::OfMessage, message @ 1..) = (self.size, arguments[3]) else { return false };
        CONSTANTS.is_some_and(|constants| {
            // SAFETY: the call is about to read as many bytes there.
            let handle = unsafe { std::slice::from_raw_parts(message as *const u8, constants.handle_bytes) };
            constants.message_no_proc.to_le_bytes().starts_with(handle)
        })
    }

    /// The arguments are those of a call that MPI has accepted.
    pub unsafe fn bytes(&self, arguments: &Arguments) -> Option<u64> {
        let Self { size, is_large, .. } = *self;
        let is_rank = |at: usize| arguments[at] as c_int >= 0;
        // The other special ranks are `MPI_ANY_SOURCE` and `MPI_ROOT`.
        let has_peer =
            |at: usize| is_rank(at) || CONSTANTS.is_some_and(|it| arguments[at] as c_int != it.proc_null);
        // `MPI_IN_PLACE` is 1 or -1, by the ABI.
        let is_in_place = |at: usize| (arguments[at] as isize).unsigned_abs() == 1;
        let items = |at: usize| {
            (if is_large { arguments[at] as i64 } else { (arguments[at] as c_int).into() }, at + 1)
        };
        let (count, datatype) = match size {
            Size::Items(at) => items(at),
            Size::OfMessage => items(1),
            Size::WithRank(at, rank) if has_peer(rank) => items(at),
            Size::OfBuffer(at, root) if !is_in_place(at - 1) && root.is_none_or(is_rank) => items(at),
            Size::ForEachRank if !is_in_place(0) && ask(self.is_between_groups, arguments[8])? == 0 => {
                let ranks = ask(self.comm_size, arguments[8])?;
                // SAFETY: the call has read as many counts.
                (
                    unsafe {
                        if is_large {
                            sum::<i64>(arguments[1], ranks)
                        } else {
                            sum::<c_int>(arguments[1], ranks)
                        }
                    },
                    3,
                )
            }
            _ => return None,
        };
        // An empty message need not have a datatype.
        let count = u64::try_from(count).ok().filter(|&count| count > 0)?;
        count.checked_mul(ask(self.type_size, arguments[datatype])? as u64)
    }
}

fn ask<Answer: From<i8> + TryInto<usize>>(
    question: Option<Question<Answer>>,
    handle: usize,
) -> Option<usize> {
    let mut answer = Answer::from(-1);
    question?(Handle(handle), &mut answer);
    answer.try_into().ok()
}

/// There are `length` counts at that address.
unsafe fn sum<Count: Copy + Into<i64>>(address: usize, length: usize) -> i64 {
    // SAFETY: the caller has promised that.
    let counts = unsafe { std::slice::from_raw_parts(address as *const Count, length) };
    counts.iter().fold(0, |sum, &count| sum.saturating_add(count.into()))
}
