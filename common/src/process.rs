//! Facts about the process that a tool is loaded into.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

/// The name of this machine.
pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length given leaves the last zero in place.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// The most memory that this process has had resident, in bytes. It takes about 10 µs.
pub fn peak_resident_bytes() -> u64 {
    // Not getrusage: its peak is inherited from the parent process.
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok()).unwrap_or(0) * 1024
}

/// The file of the library that this code is part of, as it was loaded.
pub fn own_library() -> Option<PathBuf> {
    own_library_name().map(path_of)
}

/// The files of all loaded libraries, in the order of their loading.
pub fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record with a C string, and the vector given below.
        unsafe { (*paths.cast::<Vec<PathBuf>>()).push(path_of(CStr::from_ptr((*info).dlpi_name))) };
        0
    }
    let mut paths = Vec::<PathBuf>::new();
    // SAFETY: `collect` uses the pointer as the vector that it is, during the call only.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut paths).cast()) };
    paths.retain(|path| !path.as_os_str().is_empty());
    paths
}

/// The address of a symbol in a library that is loaded already, which then stays loaded.
#[doc(hidden)]
pub fn loaded_symbol(library: &Path, name: &CStr) -> Option<NonNull<c_void>> {
    let library = CString::new(library.as_os_str().as_bytes()).ok()?;
    // SAFETY: with RTLD_NOLOAD no code is loaded or run, and the handle is checked.
    unsafe {
        let handle = NonNull::new(libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
        NonNull::new(libc::dlsym(handle.as_ptr(), name.as_ptr()))
    }
}

/// Survives a `dlclose`: handlers and thread destructors point into this library.
pub(crate) fn stay_loaded() {
    if let Some(name) = own_library_name() {
        // SAFETY: with RTLD_NOLOAD no code is loaded or run.
        unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
}

fn own_library_name() -> Option<&'static CStr> {
    // SAFETY: zero is valid for `Dl_info`, and the name lives as long as this library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(own_library_name as *const c_void, &mut info) != 0;
        (found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))
    }
}

fn path_of(name: &CStr) -> PathBuf {
    OsStr::from_bytes(name.to_bytes()).into()
}
