//! Stdout, stderr and the exit code.

use kokkoscope_report::{Error, Result};
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

pub fn exit(program: &str, outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        print_stderr(format_args!("{program}: {error}\n"));
        ExitCode::from(2)
    })
}

/// Writes to stdout. A reader that leaves early, as `head` does, is no error.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<ExitCode> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error
            .downcast()
            .unwrap_or_else(|error| Error::new(format_args!("cannot write to stdout: {error}")))),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Writes in one piece, so that ranks do not interleave, and does not panic if stderr is gone.
pub fn print_stderr(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}
