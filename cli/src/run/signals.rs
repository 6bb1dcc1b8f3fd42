//! The signals of a command that stands between a program and whoever signals it.
//!
//! Any signal may be meant for the program, and most would end us. So we block them all, from before
//! the program starts until we exit, and take them from the queue.

#![allow(unsafe_code)]

use nix::sys::prctl;
use nix::sys::signal::Signal::{self as Named, *};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, signal};
use std::ffi::c_int;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The signals of job control stay unblocked, since a shell takes a job for stopped only when we stop too. None ends a
/// process.
const JOB_CONTROL: [Named; 4] = [SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT];
/// After one of these, no further run should start.
const INTERRUPTS: [Named; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

static INHERITED_SIGPIPE_IS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust's runtime ignores SIGPIPE before `main`, so the inherited action is read before that.
#[used]
#[unsafe(link_section = ".init_array")]
static READ_INHERITED_SIGPIPE: extern "C" fn() = {
    extern "C" fn read() {
        // SAFETY: no handler is installed, and the runtime is about to set the same action.
        let inherited = unsafe { signal(SIGPIPE, SigHandler::SigIgn) };
        INHERITED_SIGPIPE_IS_IGNORED.store(matches!(inherited, Ok(SigHandler::SigIgn)), Relaxed);
    }
    read
};

/// The set of one signal. `nix` has no names for the real-time signals, so this goes by the number.
pub fn set_of(number: c_int) -> SigSet {
    let mut set = *SigSet::empty().as_ref();
    // SAFETY: the set is initialized.
    unsafe {
        libc::sigaddset(&mut set, number);
        SigSet::from_sigset_t_unchecked(set)
    }
}

fn blocked_signals() -> SigSet {
    let mut set = SigSet::all();
    for signal in JOB_CONTROL {
        set.remove(signal);
    }
    set
}

/// The signal state that we were started with.
#[derive(Clone, Copy)]
pub struct Inherited {
    mask: SigSet,
    child_action: SigHandler,
}

/// Call this while the process has one thread: any other would take the signals.
pub fn block_all() -> io::Result<Inherited> {
    let mask = blocked_signals().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // SAFETY: no handler is installed. While SIGCHLD is ignored, a child leaves no exit status.
    let child_action = unsafe { signal(SIGCHLD, SigHandler::SigDfl) }?;
    Ok(Inherited { mask, child_action })
}

impl Inherited {
    /// Makes the program start with the actions and the mask that it would have had without us.
    pub fn restore_in(self, command: &mut Command) {
        let is_ignored = INHERITED_SIGPIPE_IS_IGNORED.load(Relaxed);
        let pipe_action = if is_ignored { SigHandler::SigIgn } else { SigHandler::SigDfl };
        // SAFETY: between fork and exec only system calls are made.
        unsafe {
            command.pre_exec(move || {
                signal(SIGPIPE, pipe_action)?;
                signal(SIGCHLD, self.child_action)?;
                Ok(self.mask.thread_set_mask()?)
            });
        }
    }
}

/// A write beyond `ulimit -f` leaves SIGXFSZ pending, and that would outlive an `exec`.
pub fn discard_pending_sigxfsz() {
    Signal::take(SIGXFSZ.into(), Duration::ZERO);
}

/// Lets Ctrl-C end a long merge, once the last program has ended.
pub fn allow_ctrl_c() {
    let _ = SigSet::from(SIGINT).thread_unblock();
}

/// A signal that was taken from the queue, with its sender and its value.
pub struct Signal(libc::siginfo_t);

impl Signal {
    /// Takes one of these blocked signals, if it comes within the time.
    pub fn take(signals: SigSet, timeout: Duration) -> Option<Self> {
        let limit = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
        // SAFETY: the pointers are to locals, and zero is valid for `siginfo_t`.
        unsafe {
            let mut info = std::mem::zeroed();
            (libc::sigtimedwait(signals.as_ref(), &mut info, &limit) > 0).then_some(Self(info))
        }
    }

    /// Waits for a signal, and takes all that have come for the program. A standard signal counts once.
    pub fn take_all(mut timeout: Duration) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        while let Some(signal) = Self::take(blocked_signals(), std::mem::take(&mut timeout)) {
            let is_repeat = !signal.is_real_time() && all.iter().any(|it| it.number() == signal.number());
            if !is_repeat && !signal.is_ours() {
                all.push(signal);
            }
        }
        all
    }

    pub fn number(&self) -> c_int {
        self.0.si_signo
    }

    /// Each repeat of such a signal is delivered.
    pub fn is_real_time(&self) -> bool {
        self.number() >= libc::SIGRTMIN()
    }

    pub fn is_interrupt(&self) -> bool {
        Named::try_from(self.number()).is_ok_and(|signal| INTERRUPTS.contains(&signal))
    }

    /// The end of a child is for us, and so is the SIGPIPE or SIGXFSZ that a write of ours has raised.
    fn is_ours(&self) -> bool {
        // SAFETY: a signal of this code has a sender.
        let is_from_us = self.0.si_code == libc::SI_USER && unsafe { self.0.si_pid() == libc::getpid() };
        is_from_us || self.number() == libc::SIGCHLD
    }

    /// Sends the signal on, with the value and the sender that `sigqueue` gave it. Returns false if the queue is full.
    pub fn send_to(&self, process: libc::pid_t) -> bool {
        // SAFETY: plain system calls, and the pointer is to a field.
        let result = unsafe {
            match self.0.si_code {
                libc::SI_QUEUE => libc::syscall(libc::SYS_rt_sigqueueinfo, process, self.number(), &self.0),
                _ => libc::kill(process, self.number()).into(),
            }
        };
        result == 0 || io::Error::last_os_error().kind() != io::ErrorKind::WouldBlock
    }
}

/// Sleeps for this long, and returns early with true if we are told to stop.
pub fn is_interrupted_within(time: Duration) -> bool {
    Signal::take(SigSet::from_iter(INTERRUPTS), time).is_some()
}

/// Ends as the program did. A shell loop stops at Ctrl-C only if the signal ends us too.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // Our core dump would replace the program's, so there is none.
    let _ = prctl::set_dumpable(false);
    // SAFETY: these are plain system calls. They take a number, since the signal may be a real-time one.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        let _ = set_of(signal).thread_unblock();
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
