//! `kokkoscope run`

use super::child::{self, Ended};
use super::folder::Folder;
use super::launch::{Launch, fresh_name, launcher_with_peers};
use super::program::Program;
use super::summary;
use crate::arguments::RunOptions;
use crate::streams::print_stderr;
use kokkoscope_common::Launcher;
use kokkoscope_report::{Error, Repeat, Result};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

pub fn run(options: &RunOptions) -> Result<ExitCode> {
    let launcher = launcher_with_peers();
    if launcher.is_some() && options.repeat > 1 {
        return Err(Error::new(
            "--repeat cannot work inside a launcher, where a rank can start MPI only once",
        )
        .line("Put the launcher after it: kokkoscope run --repeat 10 -- mpirun ..."));
    }
    let folder = Folder::make(options.tools.output.as_deref(), launcher.as_ref())?;
    let outcome = run_in(&folder.path, options, launcher);
    folder.remove_if_unused();
    Ok(outcome?.map_or_else(|error| cannot_start(options.command[0].as_ref(), &error), child::end_like))
}

fn run_in(folder: &Path, options: &RunOptions, launcher: Option<Launcher>) -> Result<io::Result<ExitStatus>> {
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    let mut program = Program::new(command, &options.command, &options.tools.tools, folder)?;
    if launcher.as_ref().is_some_and(|launcher| launcher.rank > 0) {
        // Rank 0 gives the summary, so the others become the program.
        return Ok(Err(program.command.exec()));
    }
    program.warn_of_replaced_tools();
    let (turns, rewind) = (options.repeat, input_rewinder());
    let mut repeat = Repeat { series: fresh_name(), turn: 0, turns: Some(turns) };
    let (launch, status) = loop {
        repeat.turn += 1;
        let name = if turns > 1 { repeat.to_string() } else { repeat.series.clone() };
        if turns > 1 {
            rewind();
            print_stderr(format_args!("kokkoscope: run {} of {turns}\n", repeat.turn));
        }
        let launch = Launch::new(&mut program.command, folder, name, launcher.clone())?;
        match child::run(&mut program.command) {
            Err(error) => return Ok(Err(error)),
            Ok(Ended { status, is_interrupted })
                if is_interrupted || !status.success() || repeat.turn == turns =>
            {
                break (launch, status);
            }
            Ok(_) => {}
        }
    };
    // Whatever happens to the summary, the exit code stays the program's.
    summary::print(&launch, status, repeat.turn)
        .unwrap_or_else(|error| print_stderr(format_args!("kokkoscope: {error}\n")));
    Ok(Ok(status))
}

/// With `< FILE`, each run reads the same. A pipe or a terminal goes on where it is.
fn input_rewinder() -> impl Fn() {
    let input = io::stdin().as_fd().try_clone_to_owned().map(File::from).ok();
    let start = input.as_ref().and_then(|mut input| input.stream_position().ok());
    move || _ = input.as_ref().zip(start).map(|(mut input, start)| input.seek(SeekFrom::Start(start)))
}

/// With the exit codes of a shell.
fn cannot_start(program: &Path, error: &io::Error) -> ExitCode {
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    let mut message = Error::new(format_args!("cannot run {}: {error}", program.display()));
    if is_missing && program.is_file() && program.parent() == Some("".as_ref()) {
        message = message.line(format_args!("Did you mean ./{}?", program.display()));
    }
    print_stderr(format_args!("kokkoscope: {message}\n"));
    ExitCode::from(if is_missing { 127 } else { 126 })
}
