//! Stand-ins for the C library's functions on signal actions, which keep our handler out of the application's sight.
//!
//! A program may install its handler only where it finds the default, call the handler that it has
//! replaced, or put that one back. Each goes wrong if it finds ours.

use super::action::{NEXT_SIGACTION, plain};
use super::signals::exchange;
use crate::runtime::library::interpose;
use libc::{SA_NODEFER, SA_RESETHAND, SA_RESTART, SIG_ERR, SIG_IGN, sighandler_t};
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const SIG_HOLD: sighandler_t = 2;

/// A bit for each signal that `siginterrupt` has named since the stand-ins were installed.
static INTERRUPTING: AtomicU64 = AtomicU64::new(0);

/// Returns false where the application's calls cannot be reached, as in a static program.
pub(super) fn install() -> bool {
    static IS_INSTALLED: OnceLock<bool> = OnceLock::new();
    let stand_ins: [(&str, *mut c_void); 10] = [
        ("sigaction", sigaction as _),
        ("__sigaction", sigaction as _),
        ("signal", signal as _),
        ("bsd_signal", signal as _),
        ("ssignal", signal as _),
        ("sysv_signal", sysv_signal as _),
        ("__sysv_signal", sysv_signal as _),
        ("sigset", sigset as _),
        ("sigignore", sigignore as _),
        ("siginterrupt", siginterrupt as _),
    ];
    let stand_in_for = |name: &str, next| {
        if name == "sigaction" {
            NEXT_SIGACTION.store(next, SeqCst);
        }
        stand_ins.iter().find(|it| it.0 == name).map(|it| it.1)
    };
    // SAFETY: each has the signature of the functions that it is listed with.
    *IS_INSTALLED.get_or_init(|| unsafe { interpose(stand_ins.map(|it| it.0), stand_in_for) })
}

unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: each pointer is null or valid, and the two may be equal.
    unsafe {
        let Some(before) = exchange(signal, new.as_ref().copied().as_ref()) else { return -1 };
        if !old.is_null() {
            old.write(before);
        }
    }
    0
}

fn set_handler(signal: c_int, action: &libc::sigaction) -> sighandler_t {
    if action.sa_sigaction == SIG_ERR {
        // SAFETY: each thread has an `errno`.
        unsafe { *libc::__errno_location() = libc::EINVAL };
        return SIG_ERR;
    }
    exchange(signal, Some(action)).map_or(SIG_ERR, |old| old.sa_sigaction)
}

fn bit_of(signal: c_int) -> u64 {
    1_u64.wrapping_shl(signal as u32)
}

extern "C" fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    let interrupts = INTERRUPTING.load(SeqCst) & bit_of(signal) != 0;
    let mut action = plain(handler, if interrupts { 0 } else { SA_RESTART });
    // SAFETY: the set is a local.
    unsafe { libc::sigaddset(&mut action.sa_mask, signal) };
    set_handler(signal, &action)
}

extern "C" fn sysv_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    set_handler(signal, &plain(handler, SA_RESETHAND | SA_NODEFER))
}

extern "C" fn sigset(signal: c_int, handler: sighandler_t) -> sighandler_t {
    let (old, change) = match handler {
        SIG_HOLD => (exchange(signal, None).map_or(SIG_ERR, |old| old.sa_sigaction), libc::SIG_BLOCK),
        _ => (set_handler(signal, &plain(handler, 0)), libc::SIG_UNBLOCK),
    };
    if old == SIG_ERR {
        return SIG_ERR;
    }
    // SAFETY: the sets are locals, for which zero is valid.
    unsafe {
        let (mut only_this, mut blocked) = std::mem::zeroed();
        libc::sigaddset(&mut only_this, signal);
        libc::pthread_sigmask(change, &only_this, &mut blocked);
        if libc::sigismember(&blocked, signal) == 1 { SIG_HOLD } else { old }
    }
}

extern "C" fn sigignore(signal: c_int) -> c_int {
    exchange(signal, Some(&plain(SIG_IGN, 0))).map_or(-1, |_| 0)
}

extern "C" fn siginterrupt(signal: c_int, interrupts: c_int) -> c_int {
    let Some(mut action) = exchange(signal, None) else { return -1 };
    if interrupts != 0 {
        INTERRUPTING.fetch_or(bit_of(signal), SeqCst);
        action.sa_flags &= !SA_RESTART;
    } else {
        INTERRUPTING.fetch_and(!bit_of(signal), SeqCst);
        action.sa_flags |= SA_RESTART;
    }
    exchange(signal, Some(&action)).map_or(-1, |_| 0)
}
