//! `kokkoscope cmake`: configures a project with the scripts of `fake-gpu/cmake`, which do the rest.

use super::source::Source;
use super::{is_installed, no_cmake};
use crate::arguments::CmakeOptions;
use crate::libraries::unpack_to_cache;
use crate::streams::print_stderr;
use kokkoscope_report::{Error, Result};
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

macro_rules! script {
    ($name:literal) => {
        ($name, include_bytes!(concat!("../../../fake-gpu/cmake/", $name)))
    };
}

const SCRIPTS: [(&str, &[u8]); 7] = [
    script!("Project.cmake"),
    script!("FakeKokkos.cmake"),
    script!("Submodule.cmake"),
    script!("Targets.cmake"),
    script!("KokkosConfig.cmake"),
    script!("KokkosConfigVersion.cmake"),
    ("empty.cpp", b""),
];
const HOOK: &str = "CMAKE_PROJECT_INCLUDE_BEFORE";
const POSE: &str = "KOKKOSCOPE_POSE_AS_SYCL";
/// What a project may look for when it takes the fake GPU for SYCL.
const PARTS_OF_SYCL: [&str; 4] = ["sycl", "onedpl", "onemkl", "oneapi"];
/// With one of these first, cmake does not configure, and takes no variables.
const OTHER_MODES: [&str; 4] = ["--build", "--install", "--version", "-E"];

pub fn configure(options: &CmakeOptions) -> Result<ExitCode> {
    let (arguments, kokkos) = take_kokkos(options)?;
    let mut cmake = Command::new("cmake");
    if arguments.first().is_some_and(|first| OTHER_MODES.iter().any(|mode| first == mode)) {
        return Err(no_cmake(cmake.args(arguments).exec()));
    }
    if arguments.iter().any(|argument| argument.to_string_lossy().contains(HOOK)) {
        return Err(Error::new(format_args!("`kokkoscope cmake` needs {HOOK} for itself"))
            .line("Give your file in CMAKE_PROJECT_INCLUDE or CMAKE_PROJECT_TOP_LEVEL_INCLUDES."));
    }
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(SCRIPTS);
    let scripts = unpack_to_cache(&SCRIPTS, &format!("cmake-{hash:016x}"))?;
    cmake.args(arguments).arg(variable(HOOK, &scripts.join("Project.cmake")));
    cmake.arg(variable("KOKKOSCOPE_COMMAND", &std::env::current_exe()?));
    if let Some(kokkos) = kokkos {
        let folder = if is_installed(&kokkos) {
            std::fs::canonicalize(kokkos)?
        } else {
            Source::open(&kokkos)?.folder
        };
        cmake.arg(variable("KOKKOSCOPE_KOKKOS", &folder));
    }
    let (status, messages) = run_and_keep_messages(&mut cmake).map_err(no_cmake)?;
    let messages = messages.to_lowercase();
    let lacks_sycl = !status.success() && PARTS_OF_SYCL.iter().any(|part| messages.contains(part));
    if lacks_sycl && !options.arguments.iter().any(|argument| argument.to_string_lossy().contains(POSE)) {
        print_stderr(format_args!(
            "kokkoscope: the project needs more of SYCL than the fake GPU has; configuring again with -D{POSE}=OFF\n"
        ));
        return Err(no_cmake(cmake.arg(format!("-D{POSE}=OFF")).exec()));
    }
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

fn run_and_keep_messages(cmake: &mut Command) -> io::Result<(ExitStatus, String)> {
    let (reader, writer) = io::pipe()?;
    let mut child = cmake.stderr(writer).spawn()?;
    // This also closes our end of the pipe.
    cmake.stderr(Stdio::inherit());
    let mut messages = String::new();
    for line in BufReader::new(reader).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
        print_stderr(&line);
        messages += &line;
    }
    Ok((child.wait()?, messages))
}

/// Users also put `--kokkos DIR` after CMake's arguments, where the parser takes it for one of those.
fn take_kokkos(options: &CmakeOptions) -> Result<(Vec<&OsString>, Option<PathBuf>)> {
    let (mut arguments, mut kokkos) = (Vec::new(), options.kokkos.clone());
    let mut words = options.arguments.iter();
    while let Some(word) = words.next() {
        if word == "--kokkos" {
            kokkos = Some(words.next().ok_or_else(|| Error::new("--kokkos needs a folder"))?.into());
        } else if let Some(folder) = word.to_str().and_then(|word| word.strip_prefix("--kokkos=")) {
            kokkos = Some(folder.into());
        } else {
            arguments.push(word);
        }
    }
    Ok((arguments, kokkos))
}

fn variable(name: &str, path: &Path) -> OsString {
    [format!("-D{name}:PATH=").as_ref(), path.as_os_str()].into_iter().collect()
}
