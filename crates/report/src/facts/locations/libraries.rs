//! Tells the user's own stack frames from those of the libraries that the program is built on.
//!
//! A library is code in another binary or under `include`, whose source is outside the project that has `main`.
//! If a stack has a line of the user's Python script, only such lines are the user's.

use kokkoscope_callsite::StackFrame;
use std::path::{Path, PathBuf};

/// Parts of the paths of Python's own modules and of installed packages, ours among them.
const PYTHON_PACKAGES: [&str; 5] =
    ["/site-packages/", "/dist-packages/", "/lib/python3", "<frozen ", "/kokkoscope/_"];

/// A compiler records a path as it was given, with links and `..`.
fn real_path(file: &str) -> PathBuf {
    std::fs::canonicalize(file).unwrap_or_else(|_| file.into())
}

/// Returns the repository that holds a source file, or else the folder around `src`, or else the file's own
/// folder.
fn project_of(file: &str) -> PathBuf {
    let file = real_path(file);
    let repository = file.ancestors().find(|folder| folder.join(".git").exists());
    let around_sources = || file.ancestors().find(|folder| folder.ends_with("src"))?.parent();
    repository.or_else(around_sources).or(file.parent()).unwrap_or(Path::new("")).into()
}

/// Says for each stack frame whether it is the user's.
pub fn own_frames(frames: &[StackFrame<'_>]) -> Vec<bool> {
    let is_script = |frame: &StackFrame<'_>| {
        let file = frame.code.file.as_deref().unwrap_or_default();
        frame.binary.is_none() && !PYTHON_PACKAGES.iter().any(|part| file.contains(part))
    };
    let Some(main) = frames.iter().rfind(|it| it.binary.is_some()).filter(|_| !frames.iter().any(is_script))
    else {
        return frames.iter().map(is_script).collect();
    };
    let project = std::cell::LazyCell::new(|| main.code.file.as_deref().map(project_of));
    let is_own = |frame: &StackFrame<'_>| match frame.code.file.as_deref() {
        _ if frame.binary.is_none() => false,
        // An installed library is a binary of its own, or has its templates under `include`.
        Some(file) if frame.binary != main.binary || file.contains("/include/") => {
            project.as_ref().is_none_or(|project| real_path(file).starts_with(project))
        }
        Some(_) => true,
        None => frame.binary == main.binary && main.code.file.is_none(),
    };
    frames.iter().map(is_own).collect()
}
