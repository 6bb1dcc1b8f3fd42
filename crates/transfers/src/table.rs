//! The functions that hand a buffer to the operating system, a network card or another process.
//!
//! Numbers are positions among the arguments.

/// How long a call's buffers are in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    Return,
    /// The request at this position among the arguments completes.
    Request(usize),
    /// The persistent request at this position is freed. Only its starts use the buffers.
    RequestIsFreed(usize),
    Freed,
}

#[derive(Clone, Copy)]
pub enum Size {
    Bytes(usize),
    /// A `std::streamsize`, which may be negative.
    Characters(usize),
    Items(usize, usize),
    /// An array of `iovec`, and its length.
    Pieces(usize),
    /// A `msghdr`.
    Message,
    /// A count, followed by an MPI datatype.
    Typed(usize),
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    /// Read, unless the rank that follows the datatype is `MPI_PROC_NULL`.
    Sent,
    Written,
    /// Written, unless the rank that follows the datatype is `MPI_PROC_NULL`.
    Received,
    /// Read on the root, whose rank is followed by the communicator, and written elsewhere.
    Broadcast(usize),
}

pub type Parameter = (usize, Size, Use);

/// A function that reads or writes the buffers that it is given.
#[derive(Clone, Copy)]
pub struct TransferFunction {
    pub is_mpi: bool,
    pub until: Until,
    pub(crate) parameters: &'static [Parameter],
    pub(crate) has_large_counts: bool,
}

use Size::{Bytes, Characters, Items, Message, Pieces, Typed, Unknown};
use Use::{Broadcast, Read, Received, Sent, Written};

const SYSTEM_TRANSFERS: &[(&[&str], &[Parameter])] = &[
    (&["read", "pread", "pread64", "recv", "recvfrom"], &[(1, Bytes(2), Written)]),
    (
        &["__read_chk", "__pread_chk", "__pread64_chk", "__recv_chk", "__recvfrom_chk"],
        &[(1, Bytes(2), Written)],
    ),
    (&["write", "pwrite", "pwrite64", "send", "sendto"], &[(1, Bytes(2), Read)]),
    (
        &["readv", "preadv", "preadv64", "preadv2", "preadv64v2", "process_vm_readv"],
        &[(1, Pieces(2), Written)],
    ),
    (
        &["writev", "pwritev", "pwritev64", "pwritev2", "pwritev64v2", "process_vm_writev"],
        &[(1, Pieces(2), Read)],
    ),
    (&["fread", "fread_unlocked"], &[(0, Items(1, 2), Written)]),
    (&["__fread_chk", "__fread_unlocked_chk"], &[(0, Items(2, 3), Written)]),
    (&["fwrite", "fwrite_unlocked"], &[(0, Items(1, 2), Read)]),
    (&["recvmsg"], &[(1, Message, Written)]),
    (&["sendmsg"], &[(1, Message, Read)]),
    (&["getrandom", "getentropy"], &[(0, Bytes(1), Written)]),
    // `std::istream::read` and `std::ostream::write`, which may throw.
    (&["_ZNSi4readEPcl"], &[(1, Characters(2), Written)]),
    (&["_ZNSo5writeEPKcl"], &[(1, Characters(2), Read)]),
];

/// The symbols of the C and C++ libraries that [`TransferFunction::named`] knows.
pub fn system_functions() -> impl Iterator<Item = &'static str> {
    SYSTEM_TRANSFERS.iter().flat_map(|(names, _)| names.iter().copied())
}

/// The buffers of a blocking call, and where its nonblocking form has its request.
fn of_blocking_mpi(name: &str) -> Option<(&'static [Parameter], usize)> {
    const REDUCTION: &[Parameter] = &[(0, Typed(2), Read), (1, Typed(2), Written)];
    const GATHER: &[Parameter] = &[(0, Typed(1), Read), (3, Unknown, Written)];
    const VARYING: &[Parameter] = &[(0, Unknown, Read), (4, Unknown, Written)];
    Some(match name {
        "send" | "ssend" | "bsend" | "rsend" => (&[(0, Typed(1), Sent)], 6),
        "recv" => (&[(0, Typed(1), Received)], 6),
        "mrecv" => (&[(0, Typed(1), Written)], 4),
        "sendrecv" => (&[(0, Typed(1), Sent), (5, Typed(6), Received)], 11),
        "sendrecv_replace" => (&[(0, Typed(1), Sent), (0, Typed(1), Written)], 8),
        "pack" => (&[(0, Typed(1), Read), (3, Unknown, Written)], 7),
        "unpack" => (&[(0, Unknown, Read), (3, Typed(4), Written)], 7),
        "reduce_local" => (REDUCTION, 5),
        "bcast" => (&[(0, Typed(1), Broadcast(3))], 5),
        "allreduce" | "scan" | "exscan" => (REDUCTION, 6),
        "reduce" => (REDUCTION, 7),
        "reduce_scatter" | "reduce_scatter_block" => (&[(0, Unknown, Read), (1, Unknown, Written)], 6),
        "allgather" | "neighbor_allgather" => (GATHER, 7),
        "gather" | "allgatherv" | "neighbor_allgatherv" => (GATHER, 8),
        "gatherv" => (GATHER, 9),
        "alltoall" | "neighbor_alltoall" => (&[(0, Unknown, Read), (3, Unknown, Written)], 7),
        "scatter" => (&[(0, Unknown, Read), (3, Unknown, Written)], 8),
        "scatterv" | "alltoallv" | "alltoallw" | "neighbor_alltoallv" | "neighbor_alltoallw" => (VARYING, 9),
        "file_read" | "file_read_all" | "file_read_shared" | "file_read_ordered" => {
            (&[(1, Typed(2), Written)], 4)
        }
        "file_write" | "file_write_all" | "file_write_shared" | "file_write_ordered" => {
            (&[(1, Typed(2), Read)], 4)
        }
        "file_read_at" | "file_read_at_all" => (&[(2, Typed(3), Written)], 5),
        "file_write_at" | "file_write_at_all" => (&[(2, Typed(3), Read)], 5),
        _ => return None,
    })
}

fn of_mpi(name: &str) -> Option<(&'static [Parameter], Until)> {
    let lasting: &[Parameter] = match name {
        "win_create" | "buffer_attach" | "put" | "rput" | "get" | "rget" => &[(0, Unknown, Written)],
        "accumulate" | "raccumulate" | "psend_init" | "precv_init" => &[(0, Unknown, Written)],
        "get_accumulate" | "rget_accumulate" => &[(0, Unknown, Written), (3, Unknown, Written)],
        "win_attach" => &[(1, Unknown, Written)],
        _ => {
            let blocking =
                name.strip_prefix('i').map_or_else(|| name.replace("file_i", "file_"), str::to_owned);
            // Unlike a send or a receive, a persistent collective takes an info before its request.
            let has_info = !name.ends_with("send_init") && name != "recv_init";
            let persistent = name.strip_suffix("_init").and_then(of_blocking_mpi);
            return (of_blocking_mpi(name).map(|(buffers, _)| (buffers, Until::Return)))
                .or(of_blocking_mpi(&blocking).map(|(buffers, request)| (buffers, Until::Request(request))))
                .or(persistent
                    .map(|(buffers, at)| (buffers, Until::RequestIsFreed(at + usize::from(has_info)))))
                .or(name
                    .strip_suffix("_begin")
                    .and_then(of_blocking_mpi)
                    .map(|(buffers, _)| (buffers, Until::Freed)));
        }
    };
    Some((lasting, Until::Freed))
}

impl TransferFunction {
    /// The function of the system or of MPI that has this symbol.
    pub fn named(symbol: &str) -> Option<Self> {
        let Some((name, has_large_counts)) = kokkoscope_mpi::function_of(symbol) else {
            let &(_, parameters) = SYSTEM_TRANSFERS.iter().find(|(names, _)| names.contains(&symbol))?;
            return Some(Self { is_mpi: false, until: Until::Return, parameters, has_large_counts: false });
        };
        let (parameters, until) = of_mpi(&name.to_ascii_lowercase())?;
        Some(Self { is_mpi: true, until, parameters, has_large_counts })
    }
}
