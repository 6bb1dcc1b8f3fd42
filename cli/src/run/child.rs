//! Runs the program as if we were not there: same streams, same signals, same end.

#![allow(unsafe_code)]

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

fn signal_set(signals: impl IntoIterator<Item = libc::c_int>) -> libc::sigset_t {
    // SAFETY: the set is a local, for which zero is valid.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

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
    let status = command.spawn().and_then(|mut child| {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            pass_on_next_signal(&awaited, child.id());
        }
    });
    // SAFETY: as above. Signals that were meant for the program are dropped with it.
    unsafe {
        while libc::sigtimedwait(&awaited, null_mut(), &std::mem::zeroed()) > 0 {}
        libc::sigprocmask(libc::SIG_SETMASK, &earlier, null_mut());
    }
    status
}

fn pass_on_next_signal(awaited: &libc::sigset_t, child: u32) {
    // SAFETY: zero is valid for `siginfo_t`. The child has not been reaped, so its id is still its own.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let signal = libc::sigwaitinfo(awaited, &mut info);
        // A key reaches the child by itself, and mpirun takes a second Ctrl-C as "abort now".
        let is_key = matches!(signal, libc::SIGINT | libc::SIGQUIT) && info.si_code == libc::SI_KERNEL;
        let has_reached_child = is_key && libc::getpgid(child as libc::pid_t) == libc::getpgrp();
        if PASSED_ON.contains(&signal) && !has_reached_child {
            libc::kill(child as libc::pid_t, signal);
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
