//! `kokkoscope fake-kokkos`: builds a copy of the user's Kokkos with the backend of `fake-gpu/`.

mod backend;
mod edit;
mod hooks;
mod instrumentation;
mod project;
mod source;

pub use project::configure;

use crate::arguments::FakeKokkosOptions;
use crate::libraries::cache_folder;
use crate::streams::{print, print_stderr};
use crate::variables::shell_path;
use kokkoscope_report::{Error, Result};
use source::Source;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io, thread};
use tempfile::TempDir;

const CMAKE_OPTIONS: [&str; 8] = [
    "--log-level=WARNING",
    "-Wno-deprecated",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG -w",
    "-DCMAKE_INSTALL_LIBDIR=lib",
    "-DCMAKE_INSTALL_MESSAGE=NEVER",
    "-DCMAKE_POSITION_INDEPENDENT_CODE=ON",
    "-DKokkos_ENABLE_SERIAL=ON",
];

pub fn build(options: &FakeKokkosOptions) -> Result<ExitCode> {
    let Some(prefix) = &options.prefix else {
        let prefix = cached(&options.source, &options.cmake_options)?;
        return print(|out| out.write_all(prefix.as_os_str().as_bytes()));
    };
    let (source, prefix) = (Source::open(&options.source)?, std::path::absolute(prefix)?);
    check_prefix(&prefix, &source)?;
    let runtime = instrumentation::runtime()?;
    let work = copy_with_backend(&source)?;
    compile(&source, work.path(), &options.cmake_options, &prefix)?;
    instrumentation::install(&runtime, &prefix)?;
    print_stderr(format_args!(
        "kokkoscope: done. Next:\n  kokkoscope cmake --kokkos {} -B build-fake && cmake --build build-fake\n{}",
        shell_path(&prefix),
        instrumentation::describe_flags(&prefix, source.standard())
    ));
    Ok(ExitCode::SUCCESS)
}

/// The prefix of a fake GPU's Kokkos with this source and these options. That Kokkos is built only if the cache has
/// none.
fn cached(source: &Path, options: &[OsString]) -> Result<PathBuf> {
    if is_installed(source) {
        return Ok(source.into());
    }
    let (source, runtime) = (Source::open(source)?, instrumentation::runtime()?);
    let (work, mut hasher) = (copy_with_backend(&source)?, DefaultHasher::new());
    source::hash_folder(work.path(), &mut hasher)?;
    (CMAKE_OPTIONS, options).hash(&mut hasher);
    let cache = cache_folder()?;
    let prefix = cache.join(format!("kokkos-{}-{:016x}", source.version, hasher.finish()));
    if prefix.exists() {
        print_stderr(format_args!("kokkoscope: reusing the fake GPU in {}\n", prefix.display()));
    } else {
        // The folder appears whole, so another configure that runs at the same time may win.
        let draft = tempfile::tempdir_in(&cache)?;
        let built = draft.path().join("kokkos");
        compile(&source, work.path(), options, &built)?;
        fs::rename(built, &prefix).or_else(|error| if prefix.exists() { Ok(()) } else { Err(error) })?;
    }
    instrumentation::install(&runtime, &prefix)?;
    Ok(prefix)
}

fn is_installed(prefix: &Path) -> bool {
    prefix.join("include/FakeGpu").exists()
}

/// Returns a temporary folder, which holds the copy in its subfolder `source`.
fn copy_with_backend(source: &Source) -> Result<TempDir> {
    let work = tempfile::Builder::new().prefix("kokkoscope-fake-kokkos-").tempdir()?;
    let copy = work.path().join("source");
    source.copy_to(&copy)?;
    backend::add_backend(&copy)
        .map_err(|why| Error::new(format_args!("this Kokkos {} is not supported: {why}", source.version)))?;
    Ok(work)
}

fn compile(source: &Source, work: &Path, options: &[OsString], prefix: &Path) -> Result<()> {
    let build = work.join("build");
    progress(1, &format!("configuring a copy of Kokkos {} with the fake GPU", source.version));
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(work.join("source")).arg("-B").arg(&build).args(CMAKE_OPTIONS);
    configure.arg(format!("-DCMAKE_CXX_STANDARD={}", source.standard())).args(options);
    cmake(configure.arg("--install-prefix").arg(prefix), "configure")?;

    progress(2, "compiling");
    let jobs = thread::available_parallelism()?.to_string();
    cmake(Command::new("cmake").arg("--build").arg(&build).args(["--parallel", &jobs]), "compile")?;

    progress(3, "installing");
    cmake(Command::new("cmake").arg("--install").arg(&build), "install")
}

fn progress(step: u32, what: &str) {
    print_stderr(format_args!("kokkoscope: [{step}/3] {what}\n"));
}

fn check_prefix(prefix: &Path, source: &Source) -> Result<()> {
    let refuse =
        |why| Err(Error::new(format_args!("{} {why}", prefix.display())).line("Choose another --prefix."));
    let nearest = prefix.ancestors().find_map(|folder| fs::canonicalize(folder).ok()).unwrap_or_default();
    if nearest.starts_with(&source.folder) {
        return refuse("is inside the source folder, which must stay untouched");
    }
    if prefix.join("include/Kokkos_Core.hpp").exists() && !is_installed(prefix) {
        return refuse("holds another Kokkos, which would be overwritten");
    }
    tempfile::tempfile_in(&nearest).map(drop).or_else(|_| refuse("cannot be written to"))
}

fn cmake(command: &mut Command, task: &str) -> Result<()> {
    let status = command.stdout(io::stderr()).status().map_err(no_cmake)?;
    if status.success() {
        return Ok(());
    }
    Err(Error::new(format_args!("CMake could not {task} Kokkos; its messages are above")))
}

fn no_cmake(error: io::Error) -> Error {
    Error::new(format_args!("cannot run cmake: {error}")).line("Install CMake 3.21 or newer.")
}
