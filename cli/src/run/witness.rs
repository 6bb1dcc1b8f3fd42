//! Tells a signal that was sent to `run` alone from one that went to the whole job.
//!
//! Nothing in a signal says which it is. So a second, idle process stays in the job: if it got the
//! signal too, so did the program. Its name keeps it from `pkill kokkoscope`.

use super::signals::{Signal, set_of};
use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const NAME: &str = "signal-witness";
/// How long the witness waits for its signal, since a batch system signals the processes of a job one by one.
pub const TIMEOUT: Duration = Duration::from_millis(100);

/// The idle process, which ends when this is dropped.
pub struct Witness(Child);

impl Witness {
    /// The witness inherits the blocked signals, and can be asked about those.
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().map(Self)
    }

    /// Whether the witness got the signal too. Signals that came together share a `deadline`, so that a burst waits
    /// only once.
    pub fn got(&mut self, signal: c_int, deadline: Instant) -> bool {
        let (Some(input), Some(output), mut answer) = (&mut self.0.stdin, &mut self.0.stdout, [0]) else {
            return false;
        };
        let milliseconds = deadline.saturating_duration_since(Instant::now()).as_millis() as u8;
        input.write_all(&[signal as u8, milliseconds]).and_then(|()| output.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// What the witness itself runs, until `run` closes its input.
pub fn serve() -> io::Result<()> {
    let mut question = [0; 2];
    while io::stdin().read_exact(&mut question).is_ok() {
        let [signal, milliseconds] = question;
        let got = Signal::take(set_of(signal.into()), Duration::from_millis(milliseconds.into())).is_some();
        io::stdout().write_all(&[got.into()])?;
        io::stdout().flush()?;
    }
    Ok(())
}
