//! Whether a GPU's work is being captured into a graph. Waiting for the GPU would then break the capture.

#![allow(unsafe_code)]

use super::library::Library;
use super::process;
use crate::Backend;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

/// CUDA and HIP have the same number for this error.
const ERROR_STREAM_CAPTURE_IMPLICIT: c_int = 906;

struct Runtime {
    is_capturing: unsafe extern "C" fn(stream: *mut c_void, status: &mut c_int) -> c_int,
    /// HIP keeps the error of a call for the program's next check, until this is called.
    take_error: Option<extern "C" fn() -> c_int>,
}

impl Runtime {
    /// Finds a runtime that the process has loaded already, and loads none.
    fn find(file_start: &str, is_capturing: &str, take_error: Option<&str>) -> Option<Self> {
        let library = Library::first_with(is_capturing, process::loaded_named(file_start))?;
        // SAFETY: the signatures are those of the headers.
        unsafe {
            let take_error = take_error.and_then(|name| library.function(name));
            Some(Self { is_capturing: library.function(is_capturing)?, take_error })
        }
    }
}

/// Asking about the legacy stream reveals a capture on any blocking stream, and leaves it valid.
pub fn is_being_captured(backend: Backend) -> bool {
    static CUDA: OnceLock<Option<Runtime>> = OnceLock::new();
    static HIP: OnceLock<Option<Runtime>> = OnceLock::new();
    let runtime = match backend {
        Backend::Cuda => CUDA.get_or_init(|| Runtime::find("libcuda.so", "cuStreamIsCapturing", None)),
        Backend::HIP => HIP
            .get_or_init(|| Runtime::find("libamdhip64.so", "hipStreamIsCapturing", Some("hipGetLastError"))),
        _ => &None,
    };
    let Some(Runtime { is_capturing, take_error }) = runtime else { return false };
    // SAFETY: null is the legacy stream.
    let status = unsafe { is_capturing(std::ptr::null_mut(), &mut 0) };
    if status != 0
        && let Some(take_error) = take_error
    {
        take_error();
    }
    status == ERROR_STREAM_CAPTURE_IMPLICIT
}
