//! A command that loads the tools.

use super::version::{Kokkos, kokkos_in};
use crate::libraries::unpack;
use crate::streams::print_stderr;
use crate::variables::{self, OLD_TOOLS, TOOLS};
use kokkoscope_common::settings::OUTPUT_DIR;
use kokkoscope_report::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PYTHON_PATH: &str = "PYTHONPATH";
/// Python runs the first of these as it starts.
const PYTHON_START: [(&str, &[u8]); 2] = [
    ("sitecustomize.py", include_bytes!("../../../python/start/sitecustomize.py")),
    ("kokkoscope_versions.py", include_bytes!("../../../python/kokkoscope/_versions.py")),
];

pub struct Program {
    pub command: Command,
    python_start: Option<PathBuf>,
}

impl Program {
    /// Any of `words` may name the program that holds Kokkos.
    pub fn new(mut command: Command, words: &[OsString], tools: &[PathBuf], folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        command.envs(variables::for_tools(tools)?).env(OUTPUT_DIR.name(), &folder);
        let mut python_start = None;
        match kokkos_in(words) {
            Some(Kokkos::Older) => {}
            Some(Kokkos::Newer) => _ = command.env_remove(OLD_TOOLS),
            Some(Kokkos::InStaticProgram) => _ = command.env_remove(OLD_TOOLS).env_remove(TOOLS),
            // Only a running Python knows which Kokkos it will load.
            None => python_start = start_python_from(folder.join(".python.tmp"), &mut command),
        }
        Ok(Self { command, python_start })
    }

    pub fn warn_of_replaced_tools(&self) {
        let ours = self.command.get_envs().find(|it| it.0 == TOOLS).and_then(|it| it.1);
        let is_replaced = |name: &&str| {
            env::var_os(name).is_some_and(|theirs| !theirs.is_empty() && Some(&*theirs) != ours)
        };
        if let Some(name) = [TOOLS, OLD_TOOLS].into_iter().find(is_replaced) {
            print_stderr(format_args!(
                "kokkoscope: {name} is replaced for this run; keep a tool with --tool PATH\n"
            ));
        }
    }
}

/// If this fails, the worst that follows is Kokkos's warning.
fn start_python_from(folder: PathBuf, command: &mut Command) -> Option<PathBuf> {
    let theirs = env::var_os(PYTHON_PATH).filter(|path| !path.is_empty());
    let path =
        env::join_paths([folder.clone()].into_iter().chain(theirs.iter().flat_map(env::split_paths))).ok()?;
    unpack(&PYTHON_START, &folder).ok()?;
    command.env(PYTHON_PATH, path);
    Some(folder)
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.python_start.as_ref().map(fs::remove_dir_all);
    }
}
