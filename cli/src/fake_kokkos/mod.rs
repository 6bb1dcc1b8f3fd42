//! `kokkoscope fake-kokkos`: builds a copy of the user's Kokkos with the backend of `fake-gpu/`.

mod edit;
mod graft;
mod hooks;
mod instrumentation;
mod source;

use crate::arguments::FakeKokkosOptions;
use crate::streams::print_stderr;
use kokkoscope_report::{Error, Result};
use source::Source;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{fs, io, thread};

pub fn build(options: &FakeKokkosOptions) -> Result<ExitCode> {
    let source = Source::open(&options.source)?;
    let prefix = std::path::absolute(&options.prefix)?;
    check_prefix(&prefix, &source)?;
    let runtime = instrumentation::runtime()?;
    let work = tempfile::Builder::new().prefix("kokkoscope-fake-kokkos-").tempdir()?;
    let (copy, build) = (work.path().join("source"), work.path().join("build"));

    progress(1, &format!("adding the fake GPU to a copy of Kokkos {}", source.version));
    source.copy_to(&copy)?;
    graft::add_backend(&copy)
        .map_err(|why| Error::new(format_args!("this Kokkos {} is not supported: {why}", source.version)))?;

    progress(2, "configuring");
    let mut configure = Command::new("cmake");
    configure.args(["--log-level=WARNING", "-Wno-deprecated", "-S"]).arg(&copy).arg("-B").arg(&build);
    configure.args(source.cmake_options()).args(&options.cmake_options);
    cmake(configure.arg("--install-prefix").arg(&prefix), "configure")?;

    progress(3, "compiling");
    let jobs = thread::available_parallelism()?.to_string();
    cmake(Command::new("cmake").arg("--build").arg(&build).args(["--parallel", &jobs]), "compile")?;

    progress(4, "installing");
    cmake(Command::new("cmake").arg("--install").arg(&build), "install")?;
    instrumentation::install(&runtime, &prefix)?;
    print_stderr(instrumentation::describe_flags(&prefix));
    print_stderr(format_args!(
        "kokkoscope: done. Next:\n  cmake -B build -DKokkos_ROOT={} && cmake --build build\n  \
         build/PROGRAM\n",
        prefix.display()
    ));
    Ok(ExitCode::SUCCESS)
}

fn progress(step: u32, what: &str) {
    print_stderr(format_args!("kokkoscope: [{step}/4] {what}\n"));
}

fn check_prefix(prefix: &Path, source: &Source) -> Result<()> {
    let refuse =
        |why| Err(Error::new(format_args!("{} {why}", prefix.display())).line("Choose another --prefix."));
    let nearest = prefix.ancestors().find_map(|folder| fs::canonicalize(folder).ok()).unwrap_or_default();
    if nearest.starts_with(&source.folder) {
        return refuse("is inside the source folder, which must stay untouched");
    }
    if prefix.join("include/Kokkos_Core.hpp").exists() && !prefix.join("include/FakeGpu").exists() {
        return refuse("holds another Kokkos, which would be overwritten");
    }
    tempfile::tempfile_in(&nearest).map(drop).or_else(|_| refuse("cannot be written to"))
}

fn cmake(command: &mut Command, task: &str) -> Result<()> {
    let status = command.stdout(io::stderr()).status().map_err(|error| {
        Error::new(format_args!("cannot run cmake: {error}")).line("Install CMake 3.21 or newer.")
    })?;
    if status.success() {
        return Ok(());
    }
    Err(Error::new(format_args!("CMake could not {task} Kokkos; its messages are above")))
}
