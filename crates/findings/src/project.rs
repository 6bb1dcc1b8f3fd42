//! The folder of the project that a program is built from, so that findings can name files as its authors do.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// For a CMake build, the root is the repository that holds the source folder. Without a repository it is the source
/// folder, or its parent if it is called `cmake`. For another build, the root is the repository that holds the
/// program, or else the working folder.
pub fn root() -> Option<&'static Path> {
    static ROOT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let repository =
            |path: &Path| path.ancestors().find(|it| it.join(".git").exists()).map(PathBuf::from);
        let program = std::env::current_exe().ok()?;
        let root = match cmake_source_folder(&program) {
            Some(source) if source.ends_with("cmake") => repository(&source).unwrap_or(source.join("..")),
            Some(source) => repository(&source).unwrap_or(source),
            None => repository(&program).unwrap_or(".".into()),
        };
        fs::canonicalize(root).ok()
    });
    ROOT.as_deref()
}

fn cmake_source_folder(program: &Path) -> Option<PathBuf> {
    let cache = program.ancestors().find_map(|folder| fs::read(folder.join("CMakeCache.txt")).ok())?;
    let cache = String::from_utf8_lossy(&cache);
    cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL=")).map(PathBuf::from)
}

/// A compiler records a path as it was given, with links and `..`.
pub(crate) fn real_path(file: String) -> String {
    let real = Some(&file).filter(|it| it.starts_with('/')).and_then(|it| fs::canonicalize(it).ok());
    real.map_or(file, |real| real.to_string_lossy().into_owned())
}

/// A file outside the project keeps its whole path.
pub(crate) fn relative<'a>(file: &'a str, root: Option<&str>) -> &'a str {
    root.and_then(|root| file.strip_prefix(root)?.strip_prefix('/')).unwrap_or(file)
}
