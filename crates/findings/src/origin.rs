//! Which test or command a process belongs to.

use std::path::Path;
use std::sync::LazyLock;

/// The fake GPU's CMake scripts give each test of ctest its name in this variable.
const TEST: &str = "KOKKOSCOPE_TEST";
const MAX_FILES: usize = 4;

pub fn test_name() -> Option<String> {
    std::env::var_os(TEST).map(|name| name.to_string_lossy().into_owned())
}

/// An origin reads like `test "heat"` or `./app ... in.melt`.
/// Arguments that are not files are left out, since they may hold secrets.
pub fn of_this_process() -> String {
    static ORIGIN: LazyLock<String> =
        LazyLock::new(|| test_name().map_or_else(command, |name| format!("test \"{name}\"")));
    ORIGIN.clone()
}

fn command() -> String {
    let mut arguments = std::env::args_os();
    let mut words = Vec::from_iter(arguments.next().map(|it| it.to_string_lossy().into_owned()));
    let mut files = 0;
    for argument in arguments {
        if files < MAX_FILES && Path::new(&argument).is_file() {
            files += 1;
            words.push(argument.to_string_lossy().into_owned());
        } else if words.last().is_none_or(|last| last != "...") {
            words.push("...".into());
        }
    }
    words.join(" ")
}
