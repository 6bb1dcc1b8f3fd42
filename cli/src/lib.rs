//! The programs `kokkoscope`, `kp_reader` and `kp_json_writer`. This crate has no stable interface.

mod arguments;
mod classic;
mod libraries;
mod list;
mod report;
mod run;
mod variables;

pub use classic::{kp_json_writer, kp_reader};

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use kokkoscope_report::{Error, Result};
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

pub fn kokkoscope() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Run(options) => run::run(&options),
        Command::Report(options) => report::report(&options),
        Command::Diff(options) => report::diff(&options),
        Command::List => list::list(),
        Command::Env(options) => variables::print_exports(&options),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kokkoscope", &mut script);
            print(|out| out.write_all(&script))
        }
    };
    exit("kokkoscope", outcome)
}

fn exit(program: &str, outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        print_stderr(format_args!("{program}: {error}\n"));
        ExitCode::from(2)
    })
}

/// Writes to stdout. A reader that leaves early, as `head` does, is no error.
fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<ExitCode> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error
            .downcast()
            .unwrap_or_else(|error| Error::new(format_args!("cannot write to stdout: {error}")))),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// In one piece, so that ranks do not interleave, and without a panic if stderr is gone.
fn print_stderr(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}
