//! The user's `;`-separated list of tools, of which Kokkos loads only the first.

use super::process;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

const FLAGS: [&[u8]; 2] = [b"--kokkos-tools-libs=", b"--kokkos-tools-library="];
const VARIABLES: [&str; 2] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];

/// The entries after this library, in the first list that names it.
pub fn libraries_to_the_right() -> Vec<PathBuf> {
    let own = process::own_library().unwrap_or_default();
    // `env::args` will not do, since Kokkos has taken its flags out of `argv` by now.
    let command_line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    let from_flags = command_line
        .rsplit(|&byte| byte == 0)
        .filter_map(|word| FLAGS.iter().find_map(|flag| word.strip_prefix(*flag)).map(<[u8]>::to_vec));
    let from_variables = VARIABLES.iter().filter_map(std::env::var_os).map(OsStringExt::into_vec);
    let after_own = |list: Vec<u8>| {
        let mut entries = list
            .split(|&byte| byte == b';')
            .map(<[u8]>::trim_ascii)
            .filter(|entry| !entry.is_empty())
            .map(|entry| PathBuf::from(OsStr::from_bytes(entry)));
        entries.find(|entry| entry.file_name() == own.file_name())?;
        Some(entries.collect())
    };
    from_flags.chain(from_variables).find_map(after_own).unwrap_or_default()
}
