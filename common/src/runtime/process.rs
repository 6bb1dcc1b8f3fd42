//! Facts about the process that a tool is loaded into.

#![allow(unsafe_code)]

use crate::runtime::library::{Library, Loaded, with_loaded};
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The name of this machine.
pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length given leaves the last zero in place.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// The most memory that this process has had resident, in bytes. It takes about 10 µs.
pub fn peak_resident_bytes() -> u64 {
    // `getrusage` will not do, since its peak is inherited from the parent process.
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok()).unwrap_or(0) * 1024
}

/// The file of the library that this code is part of, as it was loaded.
pub fn own_library() -> Option<PathBuf> {
    module_at(own_library as *const () as usize).map(|(path, _)| path)
}

/// The file of the program or library that holds this address, and where it is loaded.
#[doc(hidden)]
pub fn module_at(address: usize) -> Option<(PathBuf, usize)> {
    // SAFETY: zero is valid for `Dl_info`, and `dladdr` only compares the address.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| (path_of(CStr::from_ptr(info.dli_fname).to_bytes()), info.dli_fbase.addr()))
    }
}

/// The files of all loaded libraries, in the order of their loading.
pub fn loaded_libraries() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    with_loaded(|all| {
        paths.extend(all.iter().map(Loaded::name).filter(|name| !name.is_empty()).map(path_of))
    });
    paths
}

/// The loaded libraries whose file names begin with `start`.
#[doc(hidden)]
pub fn loaded_named(start: &str) -> impl Iterator<Item = PathBuf> {
    let is_named = move |name: &OsStr| name.as_bytes().starts_with(start.as_bytes());
    loaded_libraries().into_iter().filter(move |path| path.file_name().is_some_and(is_named))
}

/// Whether a connector such as `kp_hwm.so` is loaded, under that name or with `lib` before it.
#[doc(hidden)]
pub fn has_loaded_tool(name: &str) -> bool {
    loaded_named(name).chain(loaded_named(&format!("lib{name}"))).next().is_some()
}

/// The folders in which a CUDA toolkit may be.
#[doc(hidden)]
pub fn cuda_toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].into_iter().filter_map(std::env::var_os);
    named.chain(["/usr/local/cuda".into()]).map(PathBuf::from)
}

/// What the first loaded library with this function returns from it.
///
/// # Safety
/// The function takes nothing and returns a `&'static T`.
#[doc(hidden)]
pub unsafe fn first_exported<T>(function: &str) -> Option<&'static T> {
    let library = Library::first_with(function, loaded_libraries())?;
    // SAFETY: the caller names the type.
    unsafe { library.function::<extern "C" fn() -> &'static T>(function) }.map(|get| get())
}

/// Makes this library survive a `dlclose`, since handlers and thread destructors point into this library.
pub(crate) fn stay_loaded() {
    if let Some(path) = own_library() {
        let _ = Library::open(&path, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
    }
}

fn path_of(name: &[u8]) -> PathBuf {
    OsStr::from_bytes(name).into()
}
