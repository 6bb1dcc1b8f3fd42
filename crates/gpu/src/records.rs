//! CUPTI's activity records. The fields that we read have the same offsets in every version of
//! CUDA 12 and 13, since a new version of a record only appends.

#![allow(unsafe_code)]

use crate::{Operation, OperationKind};
use std::ffi::{CStr, c_char};

const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
const CONCURRENT_KERNEL: u32 = 10;
const PEER_MEMCPY: u32 = 22;
pub const KINDS: [u32; 4] = [CONCURRENT_KERNEL, MEMCPY, MEMSET, PEER_MEMCPY];

/// Byte offsets that all four kinds share.
const START: usize = 16;
const END: usize = 24;
/// Those of copies and fills.
const COPY_DIRECTION: usize = 4;
const BYTES: usize = 8;
/// That of kernels.
const SYMBOL: usize = 104;

/// The offsets that differ by kind.
struct Layout {
    device: usize,
    stream: usize,
    correlation: usize,
    graph: usize,
}

fn copy_name(direction: u8) -> &'static CStr {
    match direction {
        1 | 3 => c"memcpy host to device",
        2 | 4 => c"memcpy device to host",
        5..=8 => c"memcpy device to device",
        9 => c"memcpy host to host",
        10 => c"memcpy between devices",
        _ => c"memcpy",
    }
}

/// `None` for a kind that someone else has turned on. Times stay on CUPTI's clock.
///
/// # Safety
/// `record` comes from `cuptiActivityGetNextRecord`.
pub unsafe fn decode(record: *const u8) -> Option<Operation<*const c_char>> {
    unsafe fn field<T>(record: *const u8, offset: usize) -> T {
        // SAFETY: the caller gives the type and offset of a field of this record.
        unsafe { record.add(offset).cast::<T>().read_unaligned() }
    }
    // SAFETY: each offset is read only from the kinds that have it.
    unsafe {
        let copy = |layout| (OperationKind::Copy, copy_name(field(record, COPY_DIRECTION)).as_ptr(), layout);
        let (kind, name, layout) = match field(record, 0) {
            CONCURRENT_KERNEL => (
                OperationKind::Kernel,
                field(record, SYMBOL),
                Layout { device: 40, stream: 48, correlation: 92, graph: 156 },
            ),
            MEMSET => (
                OperationKind::Fill,
                c"memset".as_ptr(),
                Layout { device: 32, stream: 40, correlation: 44, graph: 72 },
            ),
            MEMCPY => copy(Layout { device: 32, stream: 40, correlation: 44, graph: 72 }),
            PEER_MEMCPY => copy(Layout { device: 32, stream: 40, correlation: 60, graph: 80 }),
            _ => return None,
        };
        Some(Operation {
            name,
            kind,
            in_graph: field::<u32>(record, layout.graph) != 0,
            device: field(record, layout.device),
            stream: field(record, layout.stream),
            correlation: field(record, layout.correlation),
            start_unix_ns: field(record, START),
            end_unix_ns: field(record, END),
            bytes: if kind == OperationKind::Kernel { 0 } else { field(record, BYTES) },
        })
    }
}
