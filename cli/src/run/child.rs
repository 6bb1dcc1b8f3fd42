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

/// Call this while the process has one thread: any other would take the signals.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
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
    let status = command.spawn().and_then(|mut child| {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            pass_on_next_signal(&awaited, child.id(), witness.as_mut());
        }
    });
    // Signals that were meant for the program are dropped with it.
    while take_signal(&awaited, 0) {}
    // SAFETY: as above.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &earlier, null_mut()) };
    status
}

/// Only one that has not reached the program by itself: many take a second as "quit at once".
fn pass_on_next_signal(awaited: &libc::sigset_t, child: u32, witness: Option<&mut Witness>) {
    // SAFETY: plain system calls. The child has not been reaped, so its id is still its own.
    unsafe {
        let (signal, child) = (libc::sigwaitinfo(awaited, null_mut()), child as libc::pid_t);
        if !PASSED_ON.contains(&signal) {
            return;
        }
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
