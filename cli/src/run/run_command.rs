//! `kokkoscope run`: starts the program under the tools, and then prints the summary.

use super::child::{self, Ended};
use super::files::write_unique;
use super::folder::Folder;
use super::launch::{Launch, LoadedMarkPaths, fresh_name, launcher_with_peers};
use super::loaded_mark::LoadedMark;
use super::signals::{self, Inherited};
use super::{gate, peers, program, summary};
use crate::arguments::RunOptions;
use crate::streams::print_stderr;
use kokkoscope_common::Launcher;
use kokkoscope_common::settings::LOADED_MARK;
use kokkoscope_report::{Elapsed, Error, Repeat, Result};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

pub fn run(options: &RunOptions) -> Result<ExitCode> {
    let launcher = launcher_with_peers();
    if launcher.is_some() && options.repeat > 1 {
        return Err(Error::new(
            "--repeat cannot work inside a launcher, where a rank can start MPI only once",
        )
        .line("Put the launcher after it: kokkoscope run --repeat 10 -- mpirun ..."));
    }
    let inherited = signals::block_all()?;
    let folder = Folder::make(options.tools.output.as_deref(), launcher.as_ref())?;
    let outcome = match launcher {
        Some(launcher) if launcher.rank > 0 => {
            become_program(&folder.path, options, &launcher, inherited).map(Err)
        }
        _ => run_in(&folder.path, options, launcher, inherited),
    };
    folder.remove_if_unused();
    Ok(outcome?.map_or_else(|error| cannot_start(options.command[0].as_ref(), &error), signals::end_like))
}

/// Rank 0 gives the summary, so the other ranks replace themselves with the program. This returns only if that fails.
fn become_program(
    folder: &Path,
    options: &RunOptions,
    launcher: &Launcher,
    inherited: Inherited,
) -> Result<io::Error> {
    let mark = LoadedMarkPaths::of_job(folder, launcher)?.of_rank(launcher.rank);
    if peers::merged_size(launcher).is_some() {
        // A failure does little harm: without the mark, rank 0 does not wait for this rank.
        let _ = LoadedMark::announce(&mark);
    }
    let mut command = program::with_tools(&options.command, &options.tools.tools, folder, inherited)?;
    signals::discard_pending_sigxfsz();
    Ok(command.env(LOADED_MARK.name(), mark).exec())
}

fn run_in(
    folder: &Path,
    options: &RunOptions,
    launcher: Option<Launcher>,
    inherited: Inherited,
) -> Result<io::Result<ExitStatus>> {
    let mut command = program::with_tools(&options.command, &options.tools.tools, folder, inherited)?;
    let is_gate = gate::is_asked_for(&options.tools.tools)?;
    if is_gate {
        gate::pass_on_suppressions(&mut command)?;
    }
    child::end_with_us(&mut command);
    program::warn_of_replaced_tools(&command);
    let (turns, rewind) = (options.repeat, input_rewinder());
    let mut repeat = Repeat { series: fresh_name(), turn: 0, turns: Some(turns) };
    let (launch, status) = loop {
        repeat.turn += 1;
        let name = if turns > 1 { repeat.to_string() } else { repeat.series.clone() };
        if turns > 1 {
            rewind();
            print_stderr(format_args!("kokkoscope: run {} of {turns}\n", repeat.turn));
        }
        let launch = Launch::new(&mut command, folder, name, launcher.clone())?;
        let Ended { status, is_interrupted, elapsed } = match child::run(&mut command) {
            Ok(ended) => ended,
            Err(error) => return Ok(Err(error)),
        };
        if turns > 1 && launch.marks.of_rank(0).exists() {
            warn_of(write_unique(folder, &Elapsed::file_name(&repeat), &Elapsed::from(elapsed).to_json()));
        }
        if is_interrupted || !status.success() || repeat.turn == turns {
            break (launch, status);
        }
    };
    signals::allow_ctrl_c();
    let mut outcome = summary::Outcome::default();
    warn_of(summary::print(&launch, status, repeat.turn, &mut outcome));
    let can_judge = is_gate && !outcome.is_left_to_report;
    Ok(Ok(if can_judge { gate::decide(&launch, &outcome, status) } else { status }))
}

/// A profile that cannot be written does not change the exit code.
fn warn_of(outcome: Result<()>) {
    outcome.unwrap_or_else(|error| print_stderr(format_args!("kokkoscope: {error}\n")));
}

/// Returns a function that rewinds stdin, so that with `< FILE` each run reads the same. A pipe or a terminal goes on
/// where it is.
fn input_rewinder() -> impl Fn() {
    let input = io::stdin().as_fd().try_clone_to_owned().map(File::from).ok();
    let start = input.as_ref().and_then(|mut input| input.stream_position().ok());
    move || {
        if let Some((mut input, start)) = input.as_ref().zip(start) {
            let _ = input.seek(SeekFrom::Start(start));
        }
    }
}

/// Prints why the program did not start, and returns the exit code that a shell would.
fn cannot_start(program: &Path, error: &io::Error) -> ExitCode {
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    let mut message = Error::new(format_args!("cannot run {}: {error}", program.display()));
    if is_missing && program.is_file() && program.parent() == Some("".as_ref()) {
        message = message.line(format_args!("Did you mean ./{}?", program.display()));
    }
    print_stderr(format_args!("kokkoscope: {message}\n"));
    ExitCode::from(if is_missing { 127 } else { 126 })
}
