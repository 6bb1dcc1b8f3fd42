//! The atomic operations, which the compiler leaves to the runtime. Each is checked, and then done in the strongest
//! order.
//!
//! Kernels run one at a time, so an operation on device memory skips the processor's bus lock, which is most of its
//! cost.

use super::accesses::check;
use super::caller::{Unused, with_caller};
use super::in_launch;
use kokkoscope_common::lock;
use kokkoscope_sanitizer::shadow::pages;
use kokkoscope_sanitizer::shadow::state::{NOT_FOR_DEVICE, NOT_FOR_HOST};
use kokkoscope_sanitizer::{Atomicity, Kind};
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, compiler_fence, fence};

/// Checks an operation. A write with a releasing order counts as a `memory_fence()` and then the write.
#[inline(always)]
fn begin<const BYTES: usize>(address: usize, kind: Kind, atomicity: Atomicity, order: c_int, caller: usize) {
    const RELEASE: c_int = 3;
    if order >= RELEASE && kind.is_write() {
        in_launch::memory_fence();
    }
    check::<BYTES>(address, kind, atomicity, caller);
}

#[inline(always)]
fn is_device_memory(address: usize) -> bool {
    // SAFETY: `state_of` returns a readable address.
    pages::state_of(address)
        .is_some_and(|state| unsafe { *state } & (NOT_FOR_HOST | NOT_FOR_DEVICE) == NOT_FOR_HOST)
}

/// Gives the methods of an atomic without the bus lock, for memory that no other thread uses.
struct Unlocked<'a, Atomic>(&'a Atomic);

macro_rules! unlocked {
    ($atomic:ty, $value:ty) => {
        unlocked!($atomic, $value, |old, value|
            swap: value, fetch_add: old.wrapping_add(value), fetch_sub: old.wrapping_sub(value), fetch_and: old & value,
            fetch_or: old | value, fetch_xor: old ^ value, fetch_nand: !(old & value));
    };
    ($atomic:ty, $value:ty, |$old:ident, $operand:ident| $($method:ident: $new:expr),*) => {
        impl Unlocked<'_, $atomic> {
            fn load(&self, _: Ordering) -> $value {
                self.0.load(Relaxed)
            }

            fn store(&self, new: $value, _: Ordering) {
                self.0.store(new, Relaxed);
            }

            fn compare_exchange(&self, old: $value, new: $value, order: Ordering, _: Ordering) -> Result<$value, $value> {
                let found = self.load(order);
                if found == old { Ok(self.swap(new, order)) } else { Err(found) }
            }

            $(fn $method(&self, $operand: $value, order: Ordering) -> $value {
                let $old = self.load(order);
                self.store($new, order);
                $old
            })*
        }
    };
}

/// Exports one operation. `$unused` pads its arguments, so that the return address is the sixth.
macro_rules! operation {
    ($bits:literal $atomic:ty, $name:expr, $kind:ident $atomicity:ident, |$it:ident $(, $argument:ident: $type:ty)*| [$($unused:ty)*] -> $result:ty $body:block) => {
        const _: () = {
            unsafe extern "C" fn operate(address: *mut $atomic $(, $argument: $type)*, order: c_int $(, _: $unused)*, caller: usize) -> $result {
                begin::<{ $bits / 8 }>(address.addr(), Kind::$kind, Atomicity::$atomicity, order, caller);
                // SAFETY: the program has asked for this operation at this address.
                let $it = unsafe { &*address };
                if is_device_memory(address.addr()) {
                    let $it = Unlocked($it);
                    return $body;
                }
                $body
            }
            with_caller!(concat!("__tsan_atomic", $bits, "_", $name), operate);
        };
    };
}

macro_rules! operations {
    ($bits:literal $atomic:ty, $value:ty) => {
        unlocked!($atomic, $value);
        operations!($bits $atomic, $value: fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_nand);
        operation!($bits $atomic, "load", Read Atomic, |it| [Unused Unused Unused] -> $value { it.load(SeqCst) });
        operation!($bits $atomic, "store", Write Atomic, |it, new: $value| [Unused Unused] -> () { it.store(new, SeqCst) });
        // Kokkos also stores with an exchange, whose result it drops.
        operation!($bits $atomic, "exchange", Write Atomic, |it, new: $value| [Unused Unused] -> $value { it.swap(new, SeqCst) });
        operation!($bits $atomic, "compare_exchange_val", Update CompareExchange, |it, old: $value, new: $value| [Unused] -> $value {
            it.compare_exchange(old, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
        });
        operations!($bits $atomic, $value, "compare_exchange_strong");
        operations!($bits $atomic, $value, "compare_exchange_weak");
    };
    ($bits:literal $atomic:ty, $value:ty: $($method:ident)*) => {$(
        operation!($bits $atomic, stringify!($method), Update Atomic, |it, value: $value| [Unused Unused] -> $value { it.$method(value, SeqCst) });
    )*};
    ($bits:literal $atomic:ty, $value:ty, $name:literal) => {
        operation!($bits $atomic, $name, Update CompareExchange, |it, old: &mut $value, new: $value| [Unused] -> i32 {
            let result = it.compare_exchange(*old, new, SeqCst, SeqCst);
            if let Err(found) = result {
                *old = found;
            }
            result.is_ok().into()
        });
    };
}

operations!(8 AtomicU8, u8);
operations!(16 AtomicU16, u16);
operations!(32 AtomicU32, u32);
operations!(64 AtomicU64, u64);

/// Stable Rust has no atomics of 16 bytes, so these operations share a lock. Their arguments leave no register for the
/// return address.
unsafe fn update_wide(address: *mut u128, kind: Kind, change: impl FnOnce(u128) -> Option<u128>) -> u128 {
    static TURN: Mutex<()> = Mutex::new(());
    check::<16>(address.addr(), kind, Atomicity::Atomic, 0);
    let _turn = lock(&TURN);
    // SAFETY: the program has asked for this operation at this address.
    unsafe {
        let old = address.read();
        if let Some(new) = change(old) {
            address.write(new);
        }
        old
    }
}

macro_rules! wide {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $kind:ident |$old:ident| $new:expr => $answer:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(address: *mut u128 $(, $argument: $type)*) -> $result {
            // SAFETY: the program has asked for this operation at this address.
            #[allow(unused_variables)]
            let $old = unsafe { update_wide(address, Kind::$kind, |$old| $new) };
            $answer
        }
    )*};
}

wide! {
    __tsan_atomic128_load() -> u128 = Read |old| None => old;
    __tsan_atomic128_store(new: u128) -> () = Write |old| Some(new) => ();
    __tsan_atomic128_exchange(new: u128) -> u128 = Write |old| Some(new) => old;
    __tsan_atomic128_fetch_add(value: u128) -> u128 = Update |old| Some(old.wrapping_add(value)) => old;
    __tsan_atomic128_fetch_sub(value: u128) -> u128 = Update |old| Some(old.wrapping_sub(value)) => old;
    __tsan_atomic128_fetch_and(value: u128) -> u128 = Update |old| Some(old & value) => old;
    __tsan_atomic128_fetch_or(value: u128) -> u128 = Update |old| Some(old | value) => old;
    __tsan_atomic128_fetch_xor(value: u128) -> u128 = Update |old| Some(old ^ value) => old;
    __tsan_atomic128_fetch_nand(value: u128) -> u128 = Update |old| Some(!(old & value)) => old;
    __tsan_atomic128_compare_exchange_val(wanted: u128, new: u128) -> u128 =
        Update |old| (old == wanted).then_some(new) => old;
    __tsan_atomic128_compare_exchange_strong(wanted: &mut u128, new: u128) -> i32 =
        Update |old| (old == *wanted).then_some(new) => (std::mem::replace(wanted, old) == old).into();
    __tsan_atomic128_compare_exchange_weak(wanted: &mut u128, new: u128) -> i32 =
        Update |old| (old == *wanted).then_some(new) => (std::mem::replace(wanted, old) == old).into();
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_thread_fence() {
    in_launch::memory_fence();
    fence(SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_signal_fence() {
    compiler_fence(SeqCst);
}
