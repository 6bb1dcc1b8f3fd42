//! Which variable a program needs to load a tool.
//!
//! Kokkos before 3.7 reads only `KOKKOS_PROFILE_LIBRARY`. Later versions warn of that variable, and abort
//! if a script has changed `KOKKOS_TOOLS_LIBS` since. So only a command that shows an older Kokkos gets it.

use crate::variables::OLDER_TOOLS;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Part of an error message that Kokkos has from 3.7 on.
const NEWER_SIGNATURE: &str = "' and 'KOKKOS_TOOLS_LIBS=";
/// The second signature is for a shared Kokkos that `ldd` does not find, as before a script loads its module.
const OLDER_SIGNATURES: [&str; 2] = [OLDER_TOOLS, "libkokkoscore.so.3"];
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
    /// A static program can run only a tool that is linked in, which Kokkos would replace by one that it loads.
    InStaticProgram,
}

/// Any word can be the program, as in `mpirun -n 4 ./app` and `sh -c './app | tee log'`.
/// `None` if no word shows a Kokkos, as when the program is a script.
pub fn kokkos_in(command: &[OsString]) -> Option<Kokkos> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b"'\";&|<>()".contains(byte);
    let parts = command.iter().flat_map(|word| word.as_bytes().split(is_separator)).map(OsStr::from_bytes);
    let words: BTreeSet<&OsStr> = command.iter().map(OsString::as_os_str).chain(parts).collect();
    words.into_iter().filter_map(find_file).filter_map(|program| kokkos_of_program(&program)).min()
}

fn find_file(word: &OsStr) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").filter(|_| !word.as_bytes().contains(&b'/'));
    let folders = search_path.iter().flat_map(std::env::split_paths).chain([PathBuf::new()]);
    folders.map(|folder| folder.join(word)).find(|path| path.is_file())
}

fn kokkos_of_program(program: &Path) -> Option<Kokkos> {
    let libraries = libraries(program)?;
    // A program that links a shared Kokkos may name the older variable for reasons of its own.
    let is_kokkos =
        |path: &&PathBuf| path.file_name().is_some_and(|name| holds(name.as_bytes(), "kokkoscore"));
    if let Some(kokkos) = libraries.iter().filter(is_kokkos).find_map(|library| kokkos_of(library)) {
        return Some(kokkos);
    }
    match kokkos_of(program) {
        Some(_) if libraries.is_empty() && !names_dynamic_linker(program) => Some(Kokkos::InStaticProgram),
        None => libraries.iter().take(MOST_LIBRARIES).find_map(|library| kokkos_of(library)),
        own => own,
    }
}

fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

fn names_dynamic_linker(program: &Path) -> bool {
    let mut page = Vec::new();
    open_binary(program).is_some_and(|file| file.take(4096).read_to_end(&mut page).is_ok())
        && holds(&page, "/ld-")
}

/// Opens an ELF file, and leaves it positioned after its magic number.
fn open_binary(path: &Path) -> Option<File> {
    let (mut file, mut magic) = (File::open(path).ok()?, [0; 4]);
    file.read_exact(&mut magic).ok().filter(|()| magic == *b"\x7fELF").map(|()| file)
}

/// `None` for a file that is no binary.
fn libraries(program: &Path) -> Option<Vec<PathBuf>> {
    open_binary(program)?;
    let list = Command::new("ldd").arg(Path::new(".").join(program)).output().map(|it| it.stdout);
    let path = |line: &str| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into());
    Some(String::from_utf8_lossy(&list.unwrap_or_default()).lines().filter_map(path).collect())
}

/// `None` for a file that shows no Kokkos.
fn kokkos_of(path: &Path) -> Option<Kokkos> {
    let (mut file, mut chunk) = (open_binary(path)?.take(MOST_BYTES), Vec::new());
    let mut verdict = None;
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).ok()? > 0 {
        if holds(&chunk, NEWER_SIGNATURE) {
            return Some(Kokkos::Newer);
        }
        if OLDER_SIGNATURES.into_iter().any(|signature| holds(&chunk, signature)) {
            verdict = Some(Kokkos::Older);
        }
        chunk.drain(..chunk.len().saturating_sub(64));
    }
    verdict
}
