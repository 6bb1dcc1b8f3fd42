//! Asks a connector for its description and options.

#![allow(unsafe_code)]

use kokkoscope_common::runtime::Library;
use kokkoscope_report::{Error, Result};
use serde::Deserialize;
use std::ffi::{CStr, c_char};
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
    let loaded = Library::open(library, libc::RTLD_LAZY | libc::RTLD_LOCAL).map_err(Error::new)?;
    // SAFETY: `kokkoscope_describe` returns a C string that lives as long as the library.
    let json = unsafe { loaded.function::<Describe>("kokkoscope_describe").map(|it| CStr::from_ptr(it())) };
    let json = json.ok_or_else(|| Error::about(library, "does not describe itself"))?;
    serde_json::from_slice(json.to_bytes())
        .map_err(|error| Error::about(library, format_args!("has a bad description: {error}")))
}
