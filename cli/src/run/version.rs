//! Whether a program needs the variable of Kokkos 3.4, at which newer versions print a warning.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Text that only a program with Kokkos 3.7 or newer holds: an error message, or a library that it needs.
const MARKS: [&str; 3] = ["' and 'KOKKOS_TOOLS_LIBS=", "libkokkoscore.so.4", "libkokkoscore.so.5"];
/// Constants come before debug information, which can be far larger.
const MOST_BYTES: u64 = 128 << 20;
const CHUNK_BYTES: u64 = 1 << 20;

/// Any word can be the program, as in `mpirun -n 4 ./app`. A script or Python counts as unknown.
pub fn names_newer_kokkos(command: &[OsString]) -> bool {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let find = |word: &OsString| {
        let folders = std::env::split_paths(&search_path).chain([PathBuf::new()]);
        let is_path = word.as_encoded_bytes().contains(&b'/');
        folders
            .filter(|folder| !is_path || folder.as_os_str().is_empty())
            .map(|folder| folder.join(word))
            .find(|path| path.is_file())
    };
    let mut verdicts = command.iter().filter_map(find).filter_map(|path| is_newer(&path)).peekable();
    verdicts.peek().is_some() && verdicts.all(|is_newer| is_newer)
}

/// `None` for a file that shows no Kokkos.
fn is_newer(path: &Path) -> Option<bool> {
    let mut file = File::open(path).ok()?.take(MOST_BYTES);
    let mut chunk = vec![0; 4];
    file.read_exact(&mut chunk).ok().filter(|()| chunk == b"\x7fELF")?;
    let mut verdict = None;
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).ok()? > 0 {
        let holds = |text: &str| memchr::memmem::find(&chunk, text.as_bytes()).is_some();
        if MARKS.into_iter().any(holds) {
            return Some(true);
        }
        if holds(crate::variables::OLD_TOOLS) || holds("kokkoscore.so") {
            verdict = Some(false);
        }
        chunk.drain(..chunk.len().saturating_sub(64));
    }
    verdict
}
