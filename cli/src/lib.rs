//! The programs `kokkoscope`, `kp_reader` and `kp_json_writer`. This crate has no stable interface.

mod arguments;
mod classic;
mod fake_kokkos;
mod libraries;
mod list;
mod report;
mod run;
mod streams;
mod variables;

pub use classic::{kp_json_writer, kp_reader};

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;
use streams::{exit, print};

pub fn kokkoscope() -> ExitCode {
    if std::env::args_os().next().is_some_and(|name| name == run::witness::NAME) {
        return u8::from(run::witness::serve().is_err()).into();
    }
    let outcome = match Arguments::parse().command {
        Command::Run(options) => run::run(&options),
        Command::Report(options) => report::report(&options),
        Command::Diff(options) => report::diff(&options),
        Command::FakeKokkos(options) => fake_kokkos::build(&options),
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
