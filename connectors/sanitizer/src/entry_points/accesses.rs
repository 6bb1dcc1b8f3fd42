//! The functions that the compiler calls before each load and store, by ThreadSanitizer's names.
//!
//! This is the hot path. An access finds the shadow state of its bytes and tests it against its thread's mask. Almost
//! every access ends there, without a lock or a stack frame. Only one that *traps* goes on to the sanitizer.

use super::caller::{Unused, with_caller};
use crate::masks::Masks;
use crate::runtime;
use kokkoscope_sanitizer::shadow::pages;
use kokkoscope_sanitizer::{Access, Agent, Atomicity, Kind};
use std::ops::Range;

#[inline(always)]
pub fn check<const BYTES: usize>(address: usize, kind: Kind, atomicity: Atomicity, caller: usize) {
    if has_trapping_state::<BYTES>(address, kind) {
        trap(address, BYTES, kind, atomicity, caller);
    }
}

/// Tests the states of up to 16 bytes.
#[inline(always)]
fn has_trapping_state<const BYTES: usize>(address: usize, kind: Kind) -> bool {
    Masks::with(|masks| {
        if masks.is_on_own_stack(address) {
            return false;
        }
        let Some(states) = pages::state_of(address) else { return masks.unknown.get() != 0 };
        let mask = if kind == Kind::Read { masks.read.get() } else { masks.write.get() };
        // SAFETY: `state_of` promises that `OVERHANG` states can be read, and `BYTES` is no more.
        let bits = unsafe {
            match BYTES {
                1 => states.read().into(),
                2 => states.cast::<u16>().read_unaligned().into(),
                4 => states.cast::<u32>().read_unaligned().into(),
                8 => states.cast::<u64>().read_unaligned(),
                _ => states.cast::<[u64; 2]>().read_unaligned().into_iter().fold(0, |all, it| all | it),
            }
        };
        bits & mask != 0
    })
}

/// Whether the sanitizer must see an access to these bytes.
#[inline]
pub fn is_trapped(bytes: Range<usize>, kind: Kind) -> bool {
    Masks::with(|masks| {
        let mask = if kind == Kind::Write { masks.write.get() } else { masks.read.get() };
        !masks.is_on_own_stack(bytes.start)
            && pages::has_any(bytes, mask as u8).unwrap_or(masks.unknown.get() != 0)
    })
}

/// The function is `extern`, so it cannot unwind, and its callers need no stack frame.
#[cold]
#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn trap(address: usize, bytes: usize, kind: Kind, atomicity: Atomicity, caller: usize) {
    // The compiler loads 16 bytes at once only to copy a struct.
    let kind = if kind == Kind::Read && bytes > 8 { Kind::BulkRead } else { kind };
    runtime::access(&Access {
        bytes: address..address.saturating_add(bytes),
        kind,
        agent: Agent::Code(caller),
        atomicity,
    });
}

/// A copy of [`trap`] for each usual size and kind, since most accesses trap in a launch that is checked for races.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
extern "C" fn trap_sized<const BYTES: usize, const IS_WRITE: bool>(
    address: usize,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    caller: usize,
) {
    let kind = if IS_WRITE { Kind::Write } else { Kind::Read };
    runtime::access(&Access::plain(address..address.wrapping_add(BYTES), kind, Agent::Code(caller)));
}

extern "C" fn sized<const BYTES: usize, const IS_WRITE: bool>(
    address: usize,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    caller: usize,
) {
    check::<BYTES>(address, if IS_WRITE { Kind::Write } else { Kind::Read }, Atomicity::Plain, caller);
}

extern "C" fn range<const IS_WRITE: bool>(
    address: usize,
    bytes: usize,
    _: Unused,
    _: Unused,
    _: Unused,
    caller: usize,
) {
    let kind = if IS_WRITE { Kind::Write } else { Kind::BulkRead };
    if is_trapped(address..address.saturating_add(bytes), kind) {
        trap(address, bytes, kind, Atomicity::Plain, caller);
    }
}

/// The usual cases of [`check`] in assembly. The extra jump of `with_caller!` would take a quarter of an access's time.
#[cfg(target_arch = "x86_64")]
macro_rules! access {
    ($name:expr, $bytes:literal, $is_write:literal, $mask:ident, $load:literal) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            #[unsafe(naked)]
            unsafe extern "C" fn entry() {
                std::arch::naked_asm!(
                    ".p2align 6",
                    "mov rax, qword ptr [rip + kokkoscope_masks@GOTTPOFF]",
                    "mov rcx, rdi",
                    "sub rcx, fs:[rax + {stack_start}]",
                    "cmp rcx, fs:[rax + {stack_bytes}]",
                    "jae 2f",
                    "ret",
                    "2: mov rcx, rdi",
                    "shr rcx, {leaf_shift}",
                    "and ecx, {leaves} - 1",
                    "lea rdx, [rip + {table}]",
                    "mov rdx, [rdx + 8 * rcx]",
                    "test rdx, rdx",
                    "jz 3f",
                    "mov ecx, edi",
                    "shr ecx, {page_shift}",
                    "and ecx, {entries} - 1",
                    "mov rdx, [rdx + 8 * rcx]",
                    "test rdx, rdx",
                    "jz 3f",
                    concat!($load, " [rdi + rdx]"),
                    "test fs:[rax + {mask}], rcx",
                    "jnz 4f",
                    "ret",
                    "3: cmp qword ptr fs:[rax + {unknown}], 0",
                    "jne 4f",
                    "ret",
                    "4: mov r9, [rsp]",
                    "jmp {trap}",
                    stack_start = const std::mem::offset_of!(Masks, stack_start),
                    stack_bytes = const std::mem::offset_of!(Masks, stack_bytes),
                    mask = const std::mem::offset_of!(Masks, $mask),
                    unknown = const std::mem::offset_of!(Masks, unknown),
                    table = sym pages::TABLE,
                    leaf_shift = const (pages::PAGE * pages::LEAF_ENTRIES).ilog2(),
                    page_shift = const pages::PAGE.ilog2(),
                    leaves = const pages::LEAVES,
                    entries = const pages::LEAF_ENTRIES,
                    trap = sym trap_sized::<$bytes, $is_write>,
                );
            }
        };
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! access {
    ($name:expr, $bytes:literal, $is_write:literal, $mask:ident, $load:literal) => {
        with_caller!($name, sized::<$bytes, $is_write>);
    };
}

macro_rules! accesses {
    ($($bytes:literal: $load:literal,)*) => {$(
        access!(concat!("__tsan_read", $bytes), $bytes, false, read, $load);
        access!(concat!("__tsan_write", $bytes), $bytes, true, write, $load);
        with_caller!(concat!("__tsan_unaligned_read", $bytes), sized::<$bytes, false>);
        with_caller!(concat!("__tsan_unaligned_write", $bytes), sized::<$bytes, true>);
    )*};
}

accesses! {
    1: "movzx ecx, byte ptr",
    2: "movzx ecx, word ptr",
    4: "mov ecx, dword ptr",
    8: "mov rcx, qword ptr",
}
with_caller!("__tsan_read16", sized::<16, false>);
with_caller!("__tsan_write16", sized::<16, true>);
with_caller!("__tsan_unaligned_read16", sized::<16, false>);
with_caller!("__tsan_unaligned_write16", sized::<16, true>);
with_caller!("__tsan_read_range", range::<false>);
with_caller!("__tsan_write_range", range::<true>);
with_caller!("__tsan_vptr_read", sized::<8, false>);
with_caller!("__tsan_vptr_update", sized::<8, true>);

/// Each instrumented file calls this function before `main`.
#[unsafe(no_mangle)]
extern "C" fn __tsan_init() {
    runtime::note_instrumented();
}

/// Libraries that detect the compiler's flag annotate their locks for ThreadSanitizer. No rule here needs that.
macro_rules! ignored {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {}
    )*};
}

ignored! {
    __tsan_func_entry __tsan_func_exit __tsan_acquire __tsan_release
    __tsan_mutex_create __tsan_mutex_destroy __tsan_mutex_pre_lock __tsan_mutex_post_lock
    __tsan_mutex_pre_unlock __tsan_mutex_post_unlock __tsan_mutex_pre_signal __tsan_mutex_post_signal
    __tsan_mutex_pre_divert __tsan_mutex_post_divert
}
