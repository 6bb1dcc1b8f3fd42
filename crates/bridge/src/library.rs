//! Finds a vendor's library.

use kokkoscope_common::process;
use kokkoscope_common::runtime::Library;
use std::path::PathBuf;

/// The library with this function: one that the process has, or one of `files` in the `lib` of an install
/// that one of the `variables` names, or else where the system looks.
#[allow(unsafe_code)]
pub fn find_library(function: &str, files: &[&str], variables: &[&str]) -> Option<Library> {
    // SAFETY: any symbol has an address.
    let has_function = |library: &Library| unsafe { library.function::<*mut u8>(function) }.is_some();
    let roots = variables.iter().filter_map(std::env::var_os).filter(|it| !it.is_empty()).map(PathBuf::from);
    let folders = roots.flat_map(|root| [root.join("lib"), root.join("lib64")]).chain([PathBuf::new()]);
    let paths = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
    let mut opened = paths.filter_map(|path| Library::open(&path, libc::RTLD_LAZY).ok());
    Some(Library::global())
        .filter(has_function)
        .or_else(|| Library::first_with(function, process::loaded_libraries()))
        .or_else(|| opened.find(has_function))
}
