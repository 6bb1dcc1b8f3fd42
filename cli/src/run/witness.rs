//! Tells a signal that was sent to `run` alone from one that went to the whole job.
//!
//! Nothing in a signal says which it is. So a second, idle process stays in the job: if it got the
//! signal too, so did the program. Its name keeps it from `pkill kokkoscope`.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub const NAME: &str = "signal-witness";
/// A batch system signals the processes of a job one by one.
const PATIENCE_NS: i64 = 100_000_000;

pub fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: the set is a local, for which zero is valid.
    unsafe {
        let mut set = std::mem::zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Takes one of these blocked signals, if it comes within the time.
pub fn take_signal(signals: &libc::sigset_t, tv_nsec: i64) -> bool {
    // SAFETY: the pointers are to locals.
    unsafe { libc::sigtimedwait(signals, std::ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec }) > 0 }
}

/// It ends when this is dropped.
pub struct Witness(Child);

impl Witness {
    /// It inherits the blocked signals, and can be asked about those.
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0(NAME)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }

    pub fn got(&mut self, signal: c_int) -> bool {
        let (Some(input), Some(output), mut answer) = (&mut self.0.stdin, &mut self.0.stdout, [0]) else {
            return false;
        };
        input.write_all(&[signal as u8]).and_then(|()| output.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// What the witness itself runs.
pub fn serve() -> io::Result<()> {
    io::stdin().lock().bytes().try_for_each(|signal| {
        let got = take_signal(&signal_set([signal?.into()]), PATIENCE_NS);
        io::stdout().write_all(&[got.into()]).and_then(|()| io::stdout().flush())
    })
}
