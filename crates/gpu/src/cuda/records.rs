//! CUPTI's activity records. The fields that we read have the same offsets in every version of
//! CUDA 12 and 13, since a new version of a record only appends.

#![allow(unsafe_code)]

use crate::{Operation, OperationKind, Shape};
use std::ffi::{CStr, c_char};

const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
const CONCURRENT_KERNEL: u32 = 10;
const PEER_MEMCPY: u32 = 22;
/// The kinds of record that are turned on. The records of copies slow every launch a little. They stay on all the
/// same, since turning them off around a launch costs more than that.
pub const KINDS: [u32; 4] = [CONCURRENT_KERNEL, MEMCPY, MEMSET, PEER_MEMCPY];

/// Byte offsets that all four kinds share.
const START: usize = 16;
const END: usize = 24;
/// Byte offsets in the records of copies and fills.
const COPY_DIRECTION: usize = 4;
const MEMORY_KINDS: usize = 5;
const BYTES: usize = 8;
/// Byte offsets in the records of kernels.
const REGISTERS: usize = 6;
const GRID: usize = 52;
const BLOCK: usize = 64;
const STATIC_AND_DYNAMIC_SHARED: usize = 76;
const SYMBOL: usize = 104;

const PAGEABLE: u8 = 1;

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
        let volume = |offset| {
            field::<[u32; 3]>(record, offset).map(u64::from).into_iter().fold(1, u64::saturating_mul)
        };
        let shape = || Shape {
            blocks: volume(GRID),
            threads: volume(BLOCK) as u32,
            shared_bytes: field::<[u32; 2]>(record, STATIC_AND_DYNAMIC_SHARED)
                .into_iter()
                .fold(0, u32::saturating_add),
            registers: field(record, REGISTERS),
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
            is_pageable: kind == OperationKind::Copy
                && field::<[u8; 2]>(record, MEMORY_KINDS).contains(&PAGEABLE),
            shape: if kind == OperationKind::Kernel { shape() } else { Shape::default() },
        })
    }
}
