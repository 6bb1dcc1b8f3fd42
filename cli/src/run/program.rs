//! A command that loads the tools.

use super::signals::Inherited;
use super::version::{Kokkos, kokkos_in};
use crate::streams::print_stderr;
use crate::variables::{self, OLDER_TOOLS, TOOLS};
use kokkoscope_common::settings::OUTPUT_DIR;
use kokkoscope_report::Result;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// `words` are the program and its arguments.
pub fn with_tools(
    words: &[OsString],
    tools: &[PathBuf],
    folder: &Path,
    signals: Inherited,
) -> Result<Command> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(variables::for_tools(tools)?);
    command.env(OUTPUT_DIR.name(), std::path::absolute(folder)?);
    match kokkos_in(words) {
        Some(Kokkos::Older) => command.env(OLDER_TOOLS, libraries_of(&command)),
        Some(Kokkos::InStaticProgram) => command.env_remove(OLDER_TOOLS).env_remove(TOOLS),
        Some(Kokkos::Newer) | None => command.env_remove(OLDER_TOOLS),
    };
    signals.restore_in(&mut command);
    Ok(command)
}

fn libraries_of(command: &Command) -> OsString {
    command.get_envs().find(|(name, _)| *name == TOOLS).and_then(|(_, list)| list).unwrap_or_default().into()
}

pub fn warn_of_replaced_tools(command: &Command) {
    let ours = libraries_of(command);
    let is_replaced =
        |name: &&str| env::var_os(name).is_some_and(|theirs| !theirs.is_empty() && theirs != ours);
    if let Some(name) = [TOOLS, OLDER_TOOLS].into_iter().find(is_replaced) {
        print_stderr(format_args!(
            "kokkoscope: {name} is replaced for this run; keep a tool with --tool PATH\n"
        ));
    }
}
