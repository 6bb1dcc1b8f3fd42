//! A location in the source, and whether it is the application's own.

use crate::function_name::readable;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[rustfmt::skip]
const SYSTEM_LIBRARIES: [&str; 19] = [
    "libkp_", "kp_", "libkokkos", "libc.", "libc-", "ld-", "libpthread", "libstdc++", "libgomp", "libomp", "libcuda",
    "libmpi.", "libmpi_", "libmpifort", "libmpicxx", "python3", "libpython", "libffi", "_ctypes",
];
#[rustfmt::skip]
const SYSTEM_NAMESPACES: [&str; 8] = [
    "10Kokkoscope", "6Kokkos", "10KokkosBlas", "12KokkosSparse", "13KokkosKernels", "5desul", "St", "9__gnu_cxx",
];
const SYSTEM_FILES: [&str; 5] = ["Kokkos_", "KokkosExp_", "KokkosBlas", "KokkosSparse_", "KokkosKernels_"];
const SYSTEM_FOLDERS: [&str; 6] =
    ["_bits/", "/desul/", "/include/c++/", "/bits/", "/include/gtest/", "/googletest/src/"];

/// A location in the source, as far as the program's symbols and debug information tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// `program+0x1a2b`, where there is no line.
    pub address: Option<String>,
}

impl SourceLocation {
    pub(crate) fn at(binary: &Path, offset: u64) -> Self {
        Self { address: Some(format!("{}+{offset:#x}", file_name(binary))), ..Self::default() }
    }

    /// This address in a function, whose symbol may be empty, and whether that is the system's.
    pub(crate) fn with(&self, symbol: &[u8], file: Option<String>, line: Option<u32>) -> (Self, bool) {
        let is_system = is_system(file.as_deref(), symbol);
        let function = (!symbol.is_empty()).then(|| readable(symbol)).flatten();
        (Self { function, file, line, address: self.address.clone().filter(|_| line.is_none()) }, is_system)
    }

    /// `at main.cpp:12, in solve`
    pub fn description(&self) -> String {
        let line = self.file.as_ref().zip(self.line).map(|(file, line)| format!("{file}:{line}"));
        let function = self.function.as_ref().map(|function| format!(", in {function}"));
        format!("at {}{}", line.or(self.address.clone()).unwrap_or_default(), function.unwrap_or_default())
    }
}

pub fn is_system_library(path: &Path) -> bool {
    SYSTEM_LIBRARIES.iter().any(|library| file_name(path).starts_with(library))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether a function belongs to Kokkos or the standard libraries: by its file, or else by its symbol.
pub(crate) fn is_system(file: Option<&str>, symbol: &[u8]) -> bool {
    if is_of_linked_tool(file, symbol) {
        return true;
    }
    if let Some(file) = file {
        let name = file_name(file.as_ref());
        return SYSTEM_FILES.iter().any(|start| name.starts_with(start))
            || SYSTEM_FOLDERS.iter().any(|part| file.contains(part));
    }
    let name = symbol.strip_prefix(b"_Z").unwrap_or_default();
    let name = &name[name.iter().take_while(|letter| b"ZNK".contains(letter)).count()..];
    SYSTEM_NAMESPACES.iter().any(|it| name.starts_with(it.as_bytes()))
}

/// A tool that is linked into the program has no file of its own, but is its only part in Rust.
fn is_of_linked_tool(file: Option<&str>, symbol: &[u8]) -> bool {
    let has_rust_hash =
        symbol.last_chunk::<20>().is_some_and(|end| end.starts_with(b"17h") && end.ends_with(b"E"));
    let starts: [&[u8]; 3] = [b"_R", b"kokkoscope_", b"_Unwind_"];
    has_rust_hash
        || file.is_some_and(|it| it.ends_with(".rs"))
        || starts.iter().any(|it| symbol.starts_with(it))
}

/// Keeps the innermost frames that are not the system's, up to `main`.
pub fn of_application(
    frames: impl Iterator<Item = (SourceLocation, bool)>,
    most: usize,
) -> Vec<SourceLocation> {
    let own = frames.filter(|(code, is_system)| !is_system && code.function.as_deref() != Some("_start"));
    let mut own = Vec::from_iter(own.map(|(code, _)| code));
    // A kernel of one line is launched on that line.
    own.dedup_by(|outer, inner| {
        outer.line.is_some() && (&outer.file, outer.line) == (&inner.file, inner.line)
    });
    // A lambda has the name of its function, so only the outermost `main` ends the stack.
    let main = own.iter().rposition(|code| code.function.as_deref() == Some("main"));
    own.truncate(main.map_or(most, |main| most.min(main + 1)));
    own
}
