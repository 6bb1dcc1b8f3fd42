//! Runs the program as if we were not there: same streams, same signals, same end.

#![allow(unsafe_code)]

use super::signals::{Signal, set_of};
use super::witness::{self, Witness};
use nix::sys::prctl;
use nix::sys::signal::Signal::SIGKILL;
use nix::unistd::{Pid, getpgid, getpgrp};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

/// How soon a signal is sent again that did not fit into the program's queue.
const RETRY: Duration = Duration::from_millis(10);
/// The end of the program wakes us before this.
const LONG_WAIT: Duration = Duration::from_secs(3600);

pub struct Ended {
    pub status: ExitStatus,
    /// We were told to stop, whatever the program made of that.
    pub is_interrupted: bool,
    /// The time from the start of the program to its end.
    pub elapsed: Duration,
}

/// Makes the kernel kill the program when we die, since we cannot pass a SIGKILL on.
pub fn end_with_us(command: &mut Command) {
    // SAFETY: between fork and exec only a system call is made.
    unsafe {
        command.pre_exec(|| {
            let _ = prctl::set_pdeathsig(SIGKILL);
            Ok(())
        });
    }
}

/// Runs the program to its end, and passes signals on to it. All signals must be blocked.
pub fn run(command: &mut Command) -> io::Result<Ended> {
    let mut witness = Witness::start().ok();
    let start = Instant::now();
    let mut child = command.spawn()?;
    // The id stays the child's own until the child is reaped.
    let id = child.id() as libc::pid_t;
    let (mut is_interrupted, mut unsent) = (false, Vec::new());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let signals = Signal::take_all(if unsent.is_empty() { LONG_WAIT } else { RETRY });
        let deadline = Instant::now() + witness::TIMEOUT;
        for signal in signals {
            is_interrupted |= signal.is_interrupt();
            if !witness.as_mut().is_some_and(|witness| has_reached(id, &signal, witness, deadline)) {
                unsent.push(signal);
            }
        }
        unsent = send_in_order(unsent, id);
    };
    let elapsed = start.elapsed();
    // Signals that were meant for the program are dropped with it.
    is_interrupted |= Signal::take_all(Duration::ZERO).iter().any(Signal::is_interrupt);
    Ok(Ended { status, is_interrupted, elapsed })
}

/// Whether the program got the signal by itself. Many programs take a second one as "quit at once".
fn has_reached(child: libc::pid_t, signal: &Signal, witness: &mut Witness, deadline: Instant) -> bool {
    let has_reached =
        witness.got(signal.number(), deadline) && getpgid(Some(Pid::from_raw(child))) == Ok(getpgrp());
    if has_reached && !signal.is_real_time() {
        // The witness has counted a quick repeat as the same signal.
        Signal::take(set_of(signal.number()), Duration::ZERO);
    }
    has_reached
}

/// Sends the signals, and returns those that did not fit into the program's queue. Once one has
/// not, later real-time signals wait too, so that they keep their order.
fn send_in_order(signals: Vec<Signal>, child: libc::pid_t) -> Vec<Signal> {
    let mut unsent = Vec::new();
    for signal in signals {
        let must_wait = !unsent.is_empty() && signal.is_real_time();
        if must_wait || !signal.send_to(child) {
            unsent.push(signal);
        }
    }
    unsent
}
