//! Asks a connector for its description and options.

#![allow(unsafe_code)]

use kokkoscope_report::{Error, Result};
use serde::Deserialize;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Deserialize)]
pub struct Description {
    pub about: String,
    pub settings: Vec<ToolOption>,
}

#[derive(PartialEq, Deserialize)]
pub struct ToolOption {
    pub name: String,
    pub takes: String,
    pub help: String,
}

pub fn describe(library: &Path) -> Result<Description> {
    type Describe = unsafe extern "C" fn() -> *const c_char;
    let path = CString::new(library.as_os_str().as_bytes()).map_err(Error::new)?;
    // SAFETY: a connector does nothing when it is loaded, and `kokkoscope_describe` returns a C
    // string that lives as long as the library, which is never closed.
    let json = unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        if handle.is_null() {
            return Err(Error::new(CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
        let symbol = libc::dlsym(handle, c"kokkoscope_describe".as_ptr());
        if symbol.is_null() {
            return Err(Error::about(library, "does not describe itself"));
        }
        CStr::from_ptr(std::mem::transmute::<*mut c_void, Describe>(symbol)())
    };
    serde_json::from_slice(json.to_bytes())
        .map_err(|error| Error::about(library, format_args!("has a bad description: {error}")))
}
