//! What the arguments of the application's own MPI calls mean. For use inside such a call.

#![allow(unsafe_code)]

use crate::library::{Handle, constants, library_with};
use kokkoscope_common::functions;
use std::ffi::c_int;
use std::sync::LazyLock;

functions!(Questions {
    rank = "PMPI_Comm_rank": extern "C" fn(Handle, &mut c_int) -> c_int,
    size = "PMPI_Type_size_x": extern "C" fn(Handle, &mut i64) -> c_int,
    extent = "PMPI_Type_get_extent": extern "C" fn(Handle, &mut isize, &mut isize) -> c_int,
    true_extent = "PMPI_Type_get_true_extent": extern "C" fn(Handle, &mut isize, &mut isize) -> c_int,
});

static ASK: LazyLock<Option<Questions>> =
    LazyLock::new(|| Questions::resolve(library_with("PMPI_Type_size")?).ok());

/// Where a message's items lie, from the address of its buffer.
pub struct Span {
    pub offset: isize,
    pub bytes: usize,
    pub has_gaps: bool,
}

pub fn span_of(items: isize, datatype: usize) -> Option<Span> {
    let (ask, datatype) = (ASK.as_ref()?, Handle(datatype));
    let (mut size, mut offset, mut stride, mut width) = (0, 0, 0, 0);
    (ask.size)(datatype, &mut size);
    (ask.extent)(datatype, &mut offset, &mut stride);
    (ask.true_extent)(datatype, &mut offset, &mut width);
    let bytes = (items - 1).checked_mul(stride)?.checked_add(width)?;
    Some(Span { offset, bytes: bytes.try_into().ok()?, has_gaps: items.checked_mul(size as isize)? != bytes })
}

pub fn rank_in(communicator: usize) -> Option<c_int> {
    let mut rank = 0;
    ((ASK.as_ref()?.rank)(Handle(communicator), &mut rank) == 0).then_some(rank)
}

/// Whether the rank is `MPI_PROC_NULL`.
pub fn is_proc_null(rank: c_int) -> bool {
    static PROC_NULL: LazyLock<Option<c_int>> = LazyLock::new(|| constants().map(|it| it.proc_null));
    rank < 0 && *PROC_NULL == Some(rank)
}

/// The size of a request, or `None` for an unknown MPI.
pub fn handle_bytes() -> Option<usize> {
    constants().map(|constants| constants.handle_bytes)
}
