//! Whether a program needs the variable of Kokkos 3.4, at which newer versions print a warning.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Text that only a program with Kokkos 3.7 or newer holds: an error message, or a library that it needs.
const MARKS: [&str; 3] = ["' and 'KOKKOS_TOOLS_LIBS=", "libkokkoscore.so.4", "libkokkoscore.so.5"];
/// Constants come before debug information, which can be far larger.
const MOST_BYTES: u64 = 128 << 20;
const CHUNK_BYTES: u64 = 1 << 20;
/// A program's own libraries come first, and vendors' can be huge.
const MOST_LIBRARIES: usize = 8;

/// Any word can be the program, as in `mpirun -n 4 ./app`. `None` if none shows a Kokkos, as a script does not.
pub fn names_newer_kokkos(command: &[OsString]) -> Option<bool> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let find = |word: &OsString| {
        let folders = std::env::split_paths(&search_path).chain([PathBuf::new()]);
        let is_path = word.as_encoded_bytes().contains(&b'/');
        folders
            .filter(|folder| !is_path || folder.as_os_str().is_empty())
            .map(|folder| folder.join(word))
            .find(|path| path.is_file())
    };
    let verdict = |program: PathBuf| {
        is_newer(&program).or_else(|| libraries(&program)?.iter().find_map(|library| is_newer(library)))
    };
    command.iter().filter_map(find).filter_map(verdict).reduce(|all, is_newer| all && is_newer)
}

/// Read up to the end of its magic number.
fn open_binary(path: &Path) -> Option<File> {
    let (mut file, mut magic) = (File::open(path).ok()?, [0; 4]);
    file.read_exact(&mut magic).ok().filter(|()| magic == *b"\x7fELF").map(|()| file)
}

fn libraries(program: &Path) -> Option<Vec<PathBuf>> {
    open_binary(program)?;
    let list = Command::new("ldd").arg(Path::new(".").join(program)).output().ok()?.stdout;
    let path = |line: &str| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into());
    Some(String::from_utf8_lossy(&list).lines().filter_map(path).take(MOST_LIBRARIES).collect())
}

/// `None` for a file that shows no Kokkos.
fn is_newer(path: &Path) -> Option<bool> {
    let (mut file, mut chunk) = (open_binary(path)?.take(MOST_BYTES), Vec::new());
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
