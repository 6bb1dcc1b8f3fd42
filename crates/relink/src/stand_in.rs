//! Functions that take the place of others, and hand each call to a handler.

use std::ffi::c_void;
use std::sync::OnceLock;

/// No intercepted function has more arguments, or any that is not an integer or a pointer. Those that a
/// caller did not pass are whatever lies on its stack, and must not be looked at.
pub type Arguments = [usize; 13];

/// What runs in place of a function. It must pass the call on.
pub type Handler = Box<dyn Fn(Intercepted) -> usize + Send + Sync>;

/// The ABI is `C-unwind`, since a cancelled thread unwinds through a stand-in.
#[rustfmt::skip]
type Function = unsafe extern "C-unwind" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

/// One call by the application.
#[derive(Clone, Copy)]
pub struct Intercepted {
    pub name: &'static str,
    pub arguments: Arguments,
    /// The return address, or 0 on a processor where it is not known.
    pub caller: usize,
    next: Function,
}

impl Intercepted {
    /// Calls the function that was meant.
    ///
    /// # Safety
    /// The arguments are the application's, or as good.
    pub unsafe fn pass_on(&self) -> usize {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = self.arguments;
        // SAFETY: see above.
        unsafe { (self.next)(a, b, c, d, e, f, g, h, i, j, k, l, m) }
    }
}

struct Slot {
    name: String,
    /// The real function, or the stand-in of a tool that came first.
    next: Function,
    handler: Handler,
}

macro_rules! entries {
    ($($row:literal)*) => { [$(entries!($row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    ($row:literal: $($column:literal)*) => { [$(entry::<{ 16 * $row + $column }> as *mut c_void),*] };
}

const ENTRIES: [[*mut c_void; 16]; 32] =
    entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
static SLOTS: [OnceLock<Slot>; 512] = [const { OnceLock::new() }; 512];

/// `next` is where the call has gone so far. `None` if all stand-ins are taken.
pub(crate) fn stand_in_for(name: &str, next: *mut c_void, handler: Handler) -> Option<*mut c_void> {
    // SAFETY: see `Arguments`.
    let next = unsafe { std::mem::transmute::<*mut c_void, Function>(next) };
    let fits = |slot: &Slot| slot.name == name && std::ptr::fn_addr_eq(slot.next, next);
    let position = SLOTS.iter().position(|slot| slot.get().is_none_or(fits))?;
    SLOTS[position].get_or_init(|| Slot { name: name.into(), next, handler });
    Some(ENTRIES.as_flattened()[position])
}

/// The function to which this passes its calls, if it is one of our stand-ins.
pub(crate) fn behind(function: *mut c_void) -> Option<*mut c_void> {
    let mut taken = ENTRIES.as_flattened().iter().zip(SLOTS.iter().map_while(OnceLock::get));
    taken.find(|(entry, _)| **entry == function).map(|(_, slot)| slot.next as *mut c_void)
}

/// Rust cannot ask for its return address, so this hands it on in the first register for floats.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C" fn entry<const POSITION: usize>() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("movq xmm0, [rsp]", "jmp {}", sym stand_in::<POSITION>);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("fmov d0, x30", "b {}", sym stand_in::<POSITION>);
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[rustfmt::skip]
#[allow(clippy::too_many_arguments, reason = "see `Arguments`")]
unsafe extern "C-unwind" fn entry<const POSITION: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize,
) -> usize {
    // SAFETY: these are the application's arguments.
    unsafe { stand_in::<POSITION>(a, b, c, d, e, f, g, h, i, j, k, l, m, 0.0) }
}

#[rustfmt::skip]
#[allow(clippy::too_many_arguments, reason = "see `Arguments`")]
unsafe extern "C-unwind" fn stand_in<const POSITION: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
    g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, caller: f64,
) -> usize {
    let (arguments, caller) = ([a, b, c, d, e, f, g, h, i, j, k, l, m], caller.to_bits() as usize);
    let run = |Slot { name, next, handler }: &'static Slot| handler(Intercepted { name, arguments, caller, next: *next });
    SLOTS[POSITION].get().map_or(0, run)
}
