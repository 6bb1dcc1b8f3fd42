//! The action that the application has set for a signal, while the kernel has our handler in its place.
//!
//! The kernel keeps the application's mask and most of its flags. The rest fits into one word, so that a
//! signal handler or a forked child can change an action without a lock.

use libc::{SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, sigaction};
use std::ffi::{c_int, c_void};
use std::ptr::{from_ref, null};
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::SeqCst};

pub(super) const LAST_SIGNAL: c_int = 64;
/// The C library adds this flag to each action that it sets, so an action that was never set lacks it.
const SA_RESTORER: c_int = 0x0400_0000;
/// The flags in which our action may differ from the application's. [`Hidden`] keeps them above the handler's address.
const HIDDEN_FLAGS: [c_int; 5] = [SA_SIGINFO, SA_RESETHAND, SA_RESTART, SA_ONSTACK, SA_RESTORER];
const ADDRESS_BITS: usize = 56;

/// The word of [`Hidden`] for each signal.
static HIDDEN: [AtomicU64; LAST_SIGNAL as usize + 1] =
    [const { AtomicU64::new(0) }; LAST_SIGNAL as usize + 1];
/// The `sigaction` behind our stand-in, or null until the stand-in is installed.
pub(super) static NEXT_SIGACTION: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Sets the action that the kernel has, and returns the one before. `None` leaves the cause in `errno`.
pub(super) fn exchange_in_kernel(signal: c_int, new: Option<&sigaction>) -> Option<sigaction> {
    type Function = unsafe extern "C" fn(c_int, *const sigaction, *mut sigaction) -> c_int;
    let mut old = plain(SIG_DFL, 0);
    // SAFETY: the pointer is null or such a function, and gets valid records.
    unsafe {
        let next = std::mem::transmute::<*mut c_void, Option<Function>>(NEXT_SIGACTION.load(SeqCst));
        (next.unwrap_or(sigaction)(signal, new.map_or(null(), from_ref), &mut old) == 0).then_some(old)
    }
}

/// An action with an empty mask.
pub(super) fn plain(handler: libc::sighandler_t, sa_flags: c_int) -> sigaction {
    // SAFETY: zero is valid for `sigaction`.
    sigaction { sa_sigaction: handler, sa_flags, ..unsafe { std::mem::zeroed() } }
}

/// The parts of the application's action that ours replaces: the handler and a few flags.
#[derive(Clone, Copy)]
pub(super) struct Hidden(u64);

impl Hidden {
    pub fn of(signal: c_int) -> Self {
        Self(HIDDEN.get(signal as usize).map_or(0, |word| word.load(SeqCst)))
    }

    /// Call before the kernel gets our handler for this action.
    pub fn keep(signal: c_int, action: &sigaction) {
        let is_set =
            |(bit, flag): (usize, c_int)| u64::from(action.sa_flags & flag != 0) << (ADDRESS_BITS + bit);
        let flags: u64 = HIDDEN_FLAGS.into_iter().enumerate().map(is_set).sum();
        HIDDEN[signal as usize].store(action.sa_sigaction as u64 | flags, SeqCst);
    }

    /// Rebuilds the application's action from ours.
    pub fn reveal(self, mut action: sigaction) -> sigaction {
        action.sa_sigaction = (self.0 & ((1 << ADDRESS_BITS) - 1)) as usize;
        for (bit, flag) in HIDDEN_FLAGS.into_iter().enumerate() {
            let is_set = self.0 >> (ADDRESS_BITS + bit) & 1 != 0;
            action.sa_flags = if is_set { action.sa_flags | flag } else { action.sa_flags & !flag };
        }
        action
    }
}

/// The action as the C library would hand it to the kernel.
pub(super) fn as_set(mut action: sigaction) -> sigaction {
    if cfg!(target_arch = "x86_64") {
        action.sa_flags |= SA_RESTORER;
    }
    action
}
