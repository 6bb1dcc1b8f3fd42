//! Runs the program as if we were not there: same streams, same signals, same end.

#![allow(unsafe_code)]

use super::witness::{Witness, signal_set, take_signal};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

/// What users and batch systems send to end, warn or prod a job.
const PASSED_ON: [libc::c_int; 9] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGABRT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGTERM,
    libc::SIGXCPU,
];

/// Those of them after which no further run should start.
const INTERRUPTS: [libc::c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

pub struct Ended {
    pub status: ExitStatus,
    /// We were told to stop, whatever the program made of that.
    pub is_interrupted: bool,
}

/// Call this while the process has one thread: any other would take the signals.
pub fn run(command: &mut Command) -> io::Result<Ended> {
    let (awaited, mut earlier) = (signal_set(PASSED_ON.into_iter().chain([libc::SIGCHLD])), signal_set([]));
    // SAFETY: all pointers are to locals, and between fork and exec only system calls are made.
    unsafe {
        // While SIGCHLD is ignored, a child leaves no exit status.
        let earlier_action = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut earlier);
        command.pre_exec(move || {
            // SIGKILL cannot be passed on, so the kernel does it.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(libc::SIGCHLD, earlier_action);
            libc::sigprocmask(libc::SIG_SETMASK, &earlier, null_mut());
            Ok(())
        });
    }
    let mut witness = Witness::start().ok();
    let mut is_interrupted = false;
    let status = command.spawn().and_then(|mut child| {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: the set is a local.
            let signal = unsafe { libc::sigwaitinfo(&awaited, null_mut()) };
            is_interrupted |= INTERRUPTS.contains(&signal);
            if PASSED_ON.contains(&signal) {
                pass_on(signal, child.id() as libc::pid_t, witness.as_mut());
            }
        }
    });
    // Signals that were meant for the program are dropped with it.
    is_interrupted |= take_signal(&signal_set(INTERRUPTS), 0);
    while take_signal(&awaited, 0) {}
    // SAFETY: as above.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &earlier, null_mut()) };
    Ok(Ended { status: status?, is_interrupted })
}

/// Only one that has not reached the program by itself: many take a second as "quit at once".
fn pass_on(signal: libc::c_int, child: libc::pid_t, witness: Option<&mut Witness>) {
    // SAFETY: plain system calls. The child has not been reaped, so its id is still its own.
    unsafe {
        if witness.is_some_and(|witness| witness.got(signal)) && libc::getpgid(child) == libc::getpgrp() {
            // The witness has counted a quick repeat as the same signal.
            take_signal(&signal_set([signal]), 0);
        } else {
            libc::kill(child, signal);
        }
    }
}

/// Ends as the program did. A shell loop stops at Ctrl-C only if the signal ends us too.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // SAFETY: plain system calls. Our core dump would replace the program's, so there is none.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set([signal]), null_mut());
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
