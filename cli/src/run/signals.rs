//! The signals of a command that stands between a program and whoever signals it.
//!
//! Any signal may be meant for the program, and most would end us. So we block them all, from before
//! the program starts until we exit, and take them from the queue.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// These stay unblocked, since a shell takes a job for stopped only when we stop too. None ends a process.
const JOB_CONTROL: [c_int; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];
/// After one of these, no further run should start.
const INTERRUPTS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

static INHERITED_SIGPIPE_IS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust's runtime ignores SIGPIPE before `main`, so the inherited action is read before that.
#[used]
#[unsafe(link_section = ".init_array")]
static READ_INHERITED_SIGPIPE: extern "C" fn() = {
    extern "C" fn read() {
        // SAFETY: zero is valid for `sigaction`, and the call only asks.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGPIPE, null(), &mut action);
            INHERITED_SIGPIPE_IS_IGNORED.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
        }
    }
    read
};

fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: the set is a local, for which zero is valid.
    unsafe {
        let mut set = std::mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn blocked_signals() -> impl Iterator<Item = c_int> {
    (1..=libc::SIGRTMAX()).filter(|signal| !JOB_CONTROL.contains(signal))
}

/// The signal state that we were started with.
#[derive(Clone, Copy)]
pub struct Inherited {
    mask: libc::sigset_t,
    child_action: libc::sighandler_t,
}

/// Call this while the process has one thread: any other would take the signals.
pub fn block_all() -> Inherited {
    let mut mask = set_of([]);
    // SAFETY: all pointers are to locals.
    unsafe {
        libc::sigprocmask(libc::SIG_BLOCK, &set_of(blocked_signals()), &mut mask);
        // While SIGCHLD is ignored, a child leaves no exit status.
        Inherited { mask, child_action: libc::signal(libc::SIGCHLD, libc::SIG_DFL) }
    }
}

impl Inherited {
    /// Has the program start with the actions and the mask that it would have had without us.
    pub fn restore_in(self, command: &mut Command) {
        let pipe_action =
            if INHERITED_SIGPIPE_IS_IGNORED.load(Relaxed) { libc::SIG_IGN } else { libc::SIG_DFL };
        // SAFETY: between fork and exec only system calls are made.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGPIPE, pipe_action);
                libc::signal(libc::SIGCHLD, self.child_action);
                libc::sigprocmask(libc::SIG_SETMASK, &self.mask, null_mut());
                Ok(())
            });
        }
    }
}

/// Pending signals outlive an `exec`, and a write beyond `ulimit -f` leaves one.
pub fn drop_those_of_our_writes() {
    Signal::take([libc::SIGXFSZ], Duration::ZERO);
}

/// Lets Ctrl-C end a long merge, once the last program has ended.
pub fn allow_ctrl_c() {
    unblock(libc::SIGINT);
}

fn unblock(signal: c_int) {
    // SAFETY: the set is a local.
    unsafe { libc::sigprocmask(libc::SIG_UNBLOCK, &set_of([signal]), null_mut()) };
}

/// A signal that was taken from the queue, with its sender and its value.
pub struct Signal(libc::siginfo_t);

impl Signal {
    /// Takes one of these blocked signals, if it comes within the time.
    pub fn take(numbers: impl IntoIterator<Item = c_int>, patience: Duration) -> Option<Self> {
        let limit = libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos() as _ };
        // SAFETY: the pointers are to locals, and zero is valid for `siginfo_t`.
        unsafe {
            let mut info = std::mem::zeroed();
            (libc::sigtimedwait(&set_of(numbers), &mut info, &limit) > 0).then_some(Self(info))
        }
    }

    /// Waits for a signal, and takes all that have come for the program. A standard signal counts once.
    pub fn take_all(mut patience: Duration) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        while let Some(signal) = Self::take(blocked_signals(), std::mem::take(&mut patience)) {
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
        INTERRUPTS.contains(&self.number())
    }

    /// The end of a child is for us, and so is the SIGPIPE or SIGXFSZ that a write of ours has raised.
    fn is_ours(&self) -> bool {
        // SAFETY: a signal of this code has a sender.
        let is_from_us = self.0.si_code == libc::SI_USER && unsafe { self.0.si_pid() == libc::getpid() };
        is_from_us || self.number() == libc::SIGCHLD
    }

    /// Sends it on, with the value and the sender that `sigqueue` gave it. False if the queue is full.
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
    Signal::take(INTERRUPTS, time).is_some()
}

/// Ends as the program did. A shell loop stops at Ctrl-C only if the signal ends us too.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // SAFETY: plain system calls. Our core dump would replace the program's, so there is none.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        unblock(signal);
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
