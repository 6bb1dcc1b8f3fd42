//! The programs `kokkoscope`, `kp_reader` and `kp_json_writer`. This crate has no stable interface.

mod arguments;
mod classic;
mod fake_kokkos;
mod libraries;
mod list;
mod report;
mod run;
mod stored_runs;
mod streams;
mod variables;

pub use classic::{kp_json_writer, kp_reader};

use arguments::{Arguments, Command, ToolOptions};
use clap::{CommandFactory, Parser};
use kokkoscope_report::Result;
use std::process::ExitCode;
use streams::{exit, print};

pub fn kokkoscope() -> ExitCode {
    if std::env::args_os().next().is_some_and(|name| name == run::witness::NAME) {
        return u8::from(run::witness::serve().is_err()).into();
    }
    let outcome = match Arguments::parse().command {
        Command::Run(options) => run::run(&options),
        Command::Report(options) => report::report(&options),
        Command::Status(options) => report::status(&options),
        Command::Compare(options) => run::compare(&options),
        Command::Diff(options) => stored_runs::diff(&options),
        Command::Check(options) => stored_runs::check(&options),
        Command::Scaling(options) => stored_runs::scaling(&options),
        Command::Cmake(options) => fake_kokkos::configure(&options),
        Command::FakeKokkos(options) => fake_kokkos::build(&options),
        Command::List => list::list(),
        Command::Env { tools, new_folder } => env(&tools, new_folder),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kokkoscope", &mut script);
            print(|out| out.write_all(&script))
        }
    };
    exit("kokkoscope", outcome)
}

fn env(options: &ToolOptions, makes_folder: bool) -> Result<ExitCode> {
    let mut folder = options.output.clone();
    if makes_folder {
        folder = Some(run::Folder::make(folder.as_deref(), run::launcher_with_peers().as_ref())?.path);
    }
    variables::print_exports(&options.tools, folder.as_deref())
}
