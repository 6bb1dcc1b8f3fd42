//! `kokkoscope run`

mod child;
mod summary;
mod version;
pub mod witness;

use crate::arguments::RunOptions;
use crate::streams::print_stderr;
use crate::variables::{self, OLD_TOOLS, TOOLS};
use kokkoscope_common::settings::{LOADED_MARK, OUTPUT_DIR};
use kokkoscope_common::text::file_name_part;
use kokkoscope_common::{Launcher, process};
use kokkoscope_report::{Error, Result};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, io};
use summary::Launch;

const JOB: &str = "KOKKOSCOPE_JOB";

pub fn run(options: &RunOptions) -> Result<ExitCode> {
    let variables = variables::for_tools(&options.tools.tools)?;
    let launcher = Launcher::detect().filter(Launcher::has_peers);
    let chosen = options.tools.output.clone().or_else(|| OUTPUT_DIR.raw().map(PathBuf::from));
    let folder = make_folder(chosen.as_deref(), launcher.as_ref())?;
    let absolute_folder = std::path::absolute(&folder)?;
    let mut command = Command::new(&options.command[0]);
    command
        .args(&options.command[1..])
        .envs(variables.iter().cloned())
        .env(OUTPUT_DIR.name(), &absolute_folder);
    if version::names_newer_kokkos(&options.command) {
        command.env_remove(OLD_TOOLS);
    }
    if launcher.as_ref().is_some_and(|launcher| launcher.rank > 0) {
        // Rank 0 gives the summary, so the others become the program.
        let error = command.exec();
        return Ok(cannot_start(&command, &error));
    }
    warn_of_replaced_tools(&variables[0].1);

    let start_unix_ns = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    let name = format!(
        "{}-{}-{start_unix_ns:x}",
        file_name_part(process::host_name().as_bytes()),
        std::process::id()
    );
    let mark = absolute_folder.join(format!(".{name}-loaded.tmp"));
    let start_in_folder = fs::File::create(&mark)
        .and_then(|file| file.metadata()?.modified())
        .and_then(|now| fs::remove_file(&mark).map(|()| now))
        .map_err(|error| cannot_write(&folder, &error))?;
    command.env(LOADED_MARK.name(), &mark);
    if launcher.is_none() {
        command.env(JOB, &name);
    }
    let launch = Launch { folder, name, start_unix_ns, start_in_folder, launcher, mark };
    let status = child::run(&mut command);
    if let Ok(status) = status {
        // Whatever happens to the summary, the exit code stays the program's.
        summary::print(&launch, status)
            .unwrap_or_else(|error| print_stderr(format_args!("kokkoscope: {error}\n")));
    }
    if chosen.is_none() && launch.launcher.is_none() {
        // Only an empty one goes.
        let _ = fs::remove_dir(&launch.folder);
    }
    Ok(status.map_or_else(|error| cannot_start(&command, &error), child::end_like))
}

/// Ranks must agree on the default without talking, so theirs is named after the job.
fn make_folder(chosen: Option<&Path>, launcher: Option<&Launcher>) -> Result<PathBuf> {
    let of_job = |launcher: &Launcher| {
        let job = launcher.job.as_deref().unwrap_or("mpi");
        PathBuf::from(format!(
            "kokkoscope-{}",
            job.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
        ))
    };
    if let Some(folder) = chosen.map(Path::to_owned).or_else(|| launcher.map(of_job)) {
        return fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, &error)).map(|()| folder);
    }
    let number =
        |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("kokkoscope-")?.parse::<u32>().ok();
    let mut last =
        fs::read_dir(".").into_iter().flatten().flatten().filter_map(number).max().map_or(0, u64::from);
    loop {
        last += 1;
        let folder = PathBuf::from(format!("kokkoscope-{last}"));
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(cannot_write(&folder, &error)),
        }
    }
}

fn cannot_write(folder: &Path, error: &io::Error) -> Error {
    Error::new(format_args!("cannot write to {}: {error}", folder.display()))
        .line("Choose another folder with --output.")
}

/// With the exit codes of a shell.
fn cannot_start(command: &Command, error: &io::Error) -> ExitCode {
    let program = Path::new(command.get_program());
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    let mut message = Error::new(format_args!("cannot run {}: {error}", program.display()));
    if is_missing && program.is_file() && program.parent() == Some("".as_ref()) {
        message = message.line(format_args!("Did you mean ./{}?", program.display()));
    }
    print_stderr(format_args!("kokkoscope: {message}\n"));
    ExitCode::from(if is_missing { 127 } else { 126 })
}

fn warn_of_replaced_tools(ours: &std::ffi::OsStr) {
    let is_replaced =
        |name: &&str| env::var_os(name).is_some_and(|theirs| !theirs.is_empty() && theirs != ours);
    if let Some(name) = [TOOLS, OLD_TOOLS].into_iter().find(is_replaced) {
        print_stderr(format_args!(
            "kokkoscope: {name} is replaced for this run; keep a tool with --tool PATH\n"
        ));
    }
}
