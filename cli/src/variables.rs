//! The environment variables that load the tools, for `run` and `env`.

use crate::libraries::{CHAIN, DEFAULT_TOOL, Libraries, SELECTORS};
use kokkoscope_common::settings::of_command::{DUALVIEW_KERNELS, GPU_TIMING, MPI_CALLS, PROFILE};
use kokkoscope_common::settings::{CATCH_SIGNALS, OUTPUT_DIR, QUIET};
use kokkoscope_common::text::printable;
use kokkoscope_report::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub const TOOLS: &str = "KOKKOS_TOOLS_LIBS";
/// Kokkos before 3.7 reads only this variable. Later versions abort if the two differ.
pub const OLDER_TOOLS: &str = "KOKKOS_PROFILE_LIBRARY";
const INJECTION: &str = "CUDA_INJECTION64_PATH";
const CHECKER: &str = "libkp_dualview_checker.so";

pub type Variables = Vec<(&'static str, OsString)>;

/// The list of libraries, and our defaults for what the user has not set.
pub fn for_tools(tools: &[PathBuf]) -> Result<Variables> {
    let paths = library_list(tools)?;
    let list = paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>().join(OsStr::new(";"));
    // A tool that was asked for by name also writes its usual report.
    let profile = if tools.is_empty() { "only" } else { "1" };
    let defaults =
        [(PROFILE, profile), (GPU_TIMING, "auto"), (MPI_CALLS, "1"), (CATCH_SIGNALS, "1"), (QUIET, "1")];
    let unset = defaults.into_iter().filter(|(setting, _)| setting.raw().is_none());
    let defaults = unset.map(|(setting, value)| (setting.name(), value.into()));
    let can_inject = std::env::var_os(INJECTION).is_none_or(|value| value.is_empty());
    // The checker can watch kernels only if the CUDA driver loads it before Kokkos does.
    let checker =
        paths.iter().find(|path| path.ends_with(CHECKER)).filter(|_| DUALVIEW_KERNELS.is_on() && can_inject);
    let injection = checker.map(|path| (INJECTION, path.into()));
    Ok([(TOOLS, list)].into_iter().chain(defaults).chain(injection).collect())
}

fn library_list(tools: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let libraries = Libraries::locate()?;
    let chain = libraries.path(CHAIN);
    let mut paths = Vec::new();
    for tool in tools {
        let path = libraries.resolve(tool)?;
        if path != chain && !paths.contains(&path) {
            paths.push(path);
        }
    }
    if paths.last().is_none_or(|last| SELECTORS.iter().any(|selector| *last == libraries.path(selector))) {
        let default = libraries.resolve(DEFAULT_TOOL.as_ref())?;
        if !paths.contains(&default) {
            paths.push(default);
        }
    }
    // The chain also goes before someone else's tool, to tell `run` that Kokkos loaded it.
    if paths.len() > 1 || paths[0].parent() != Some(&libraries.folder) {
        paths.insert(0, chain);
    }
    if let Some(path) = paths.iter().find(|path| path.as_os_str().as_bytes().contains(&b';')) {
        return Err(Error::about(path, "cannot be loaded: Kokkos splits the path at its semicolon"));
    }
    Ok(paths)
}

/// `kokkoscope env`
pub fn print_exports(tools: &[PathBuf], folder: Option<&Path>) -> Result<ExitCode> {
    let mut variables = for_tools(tools)?;
    if let Some(folder) = folder {
        variables.push((OUTPUT_DIR.name(), std::path::absolute(folder)?.into()));
    }
    crate::streams::print(|out| {
        variables.iter().try_for_each(|(name, value)| {
            out.write_all(&[b"export ", name.as_bytes(), b"=", &shell_word(value), b"\n"].concat())
        })?;
        if std::env::var_os(OLDER_TOOLS).is_some() {
            // Kokkos would abort at an earlier value, which differs from our list.
            writeln!(out, "unset {OLDER_TOOLS}")?;
        }
        Ok(())
    })
}

/// A path as it must stand in a command that the user may copy.
pub fn shell_path(path: &Path) -> String {
    printable(&String::from_utf8_lossy(&shell_word(path.as_os_str()))).into_owned()
}

/// Quotes a word for a POSIX shell, if need be.
fn shell_word(text: &OsStr) -> Vec<u8> {
    let bytes = text.as_bytes();
    if bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte)) {
        return bytes.to_vec();
    }
    let parts: Vec<_> = bytes.split(|&byte| byte == b'\'').collect();
    [b"'", parts.join(b"'\\''".as_slice()).as_slice(), b"'"].concat()
}
