//! Which variable a program needs to load a tool: newer versions of Kokkos print a warning at that of 3.4.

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

/// Of several programs in one command, the first in this order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kokkos {
    Older,
    Newer,
    /// It can run only a tool that is linked in, which Kokkos would replace by one that it loads.
    InStaticProgram,
}

/// Any word can be the program, as in `mpirun -n 4 ./app`. `None` if none shows a Kokkos, as a script does not.
pub fn kokkos_in(command: &[OsString]) -> Option<Kokkos> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let find = |word: &OsString| {
        let folders = std::env::split_paths(&search_path).chain([PathBuf::new()]);
        let is_path = word.as_encoded_bytes().contains(&b'/');
        folders
            .filter(|folder| !is_path || folder.as_os_str().is_empty())
            .map(|folder| folder.join(word))
            .find(|path| path.is_file())
    };
    let verdict = |program: PathBuf| match kokkos_of(&program) {
        Some(_) if is_static(&program) => Some(Kokkos::InStaticProgram),
        own => own.or_else(|| libraries(&program)?.iter().find_map(|library| kokkos_of(library))),
    };
    command.iter().filter_map(find).filter_map(verdict).min()
}

/// Most others name their dynamic linker in their first page, which spares them a call of `ldd`.
fn is_static(program: &Path) -> bool {
    let mut page = Vec::new();
    open_binary(program).is_some_and(|file| file.take(4096).read_to_end(&mut page).is_ok())
        && memchr::memmem::find(&page, b"/ld-").is_none()
        && libraries(program).is_some_and(|all| all.is_empty())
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
fn kokkos_of(path: &Path) -> Option<Kokkos> {
    let (mut file, mut chunk) = (open_binary(path)?.take(MOST_BYTES), Vec::new());
    let mut verdict = None;
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).ok()? > 0 {
        let holds = |text: &str| memchr::memmem::find(&chunk, text.as_bytes()).is_some();
        if MARKS.into_iter().any(holds) {
            return Some(Kokkos::Newer);
        }
        if holds(crate::variables::OLD_TOOLS) || holds("kokkoscore.so") {
            verdict = Some(Kokkos::Older);
        }
        chunk.drain(..chunk.len().saturating_sub(64));
    }
    verdict
}
