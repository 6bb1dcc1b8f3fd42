//! Runs the program as if we were not there: same streams, same signals, same end.

#![allow(unsafe_code)]

use super::signals::Signal;
use super::witness::{self, Witness};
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
    /// From the start of the program to its end.
    pub elapsed: Duration,
}

/// SIGKILL cannot be passed on, so the kernel does it.
pub fn end_with_us(command: &mut Command) {
    // SAFETY: between fork and exec only a system call is made.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

/// All signals must be blocked.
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
        let deadline = Instant::now() + witness::PATIENCE;
        for signal in signals {
            is_interrupted |= signal.is_interrupt();
            if !witness.as_mut().is_some_and(|witness| has_reached(id, &signal, witness, deadline)) {
                unsent.push(signal);
            }
        }
        send_in_order(&mut unsent, id);
    };
    let elapsed = start.elapsed();
    // Signals that were meant for the program are dropped with it.
    is_interrupted |= Signal::take_all(Duration::ZERO).iter().any(Signal::is_interrupt);
    Ok(Ended { status, is_interrupted, elapsed })
}

/// Whether the program got the signal by itself. Many programs take a second one as "quit at once".
fn has_reached(child: libc::pid_t, signal: &Signal, witness: &mut Witness, deadline: Instant) -> bool {
    // SAFETY: the calls only ask.
    let has_reached =
        witness.got(signal.number(), deadline) && unsafe { libc::getpgid(child) == libc::getpgrp() };
    if has_reached && !signal.is_real_time() {
        // The witness has counted a quick repeat as the same signal.
        Signal::take([signal.number()], Duration::ZERO);
    }
    has_reached
}

/// Keeps the real-time signals from the first one on that does not fit into the program's queue.
fn send_in_order(signals: &mut Vec<Signal>, child: libc::pid_t) {
    let mut is_full = false;
    signals.retain(|signal| {
        let stays = (is_full && signal.is_real_time()) || !signal.send_to(child);
        is_full |= stays;
        stays
    });
}
