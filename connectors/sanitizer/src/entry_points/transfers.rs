//! Intercepts I/O and MPI, whose accesses the compiler does not see.

use super::requests;
use crate::{meter, runtime};
use kokkoscope_common::process;
use kokkoscope_common::runtime::enter;
use kokkoscope_relink::{Handler, Intercepted};
use kokkoscope_sanitizer::shadow::{pages, state};
use kokkoscope_sanitizer::{self as sanitizer, Agent};
use kokkoscope_transfers::{
    Buffer, RequestCall, TransferFunction, Until, can_follow_requests, system_functions,
};
use std::ffi::c_int;
use std::ops::Range;

/// The names of the libraries of a GPU-aware MPI. Their own calls on a device buffer are not checked.
const MPI_LIBRARIES: [&str; 10] =
    ["libmpi", "libopen-", "mca_", "libucp", "libuct", "libucs", "libfabric", "libpsm", "libpmi", "libromio"];

pub fn cover_system() {
    kokkoscope_relink::intercept_everywhere(system_functions(), handler_for);
    intercept_in_new_libraries();
}

/// Intercepts the calls of the libraries that were loaded since the last time. This is quick if there are none.
pub fn intercept_in_new_libraries() {
    kokkoscope_relink::intercept_in_new_libraries(
        |name| TransferFunction::named(name).is_some() || RequestCall::named(name).is_some(),
        |name, _| handler_for(name),
    );
}

fn handler_for(name: &str) -> Option<Handler> {
    // SAFETY: each handler gets the calls of its own function.
    unsafe {
        if let Some(function) = RequestCall::named(name) {
            return Some(Box::new(move |call| requests::follow(function, &call)));
        }
        let transfer = TransferFunction::named(name)?;
        Some(Box::new(move |call| handle_transfer(transfer, &call)))
    }
}

unsafe fn handle_transfer(transfer: TransferFunction, call: &Intercepted) -> usize {
    // SAFETY: `call` is a call of `transfer`, and has filled its request if it succeeds.
    unsafe {
        let buffers = enter(|| buffers_of(transfer, call));
        if buffers.is_empty() {
            return call.pass_on();
        }
        match transfer.until {
            Until::Return | Until::Request(_) => requests::check(readable(call.name), &buffers),
            Until::RequestIsFreed(_) => {}
            Until::Freed => {
                meter::transfer(&buffers);
                runtime::with_event(|engine, thread| {
                    for buffer in &buffers {
                        engine.transfer(thread, buffer);
                    }
                });
            }
        }
        let result = call.pass_on();
        let has_request = || result as c_int == 0 && can_follow_requests();
        enter(|| match transfer.until {
            Until::Request(at) if has_request() => requests::post(call.name, call.arguments[at], &buffers),
            Until::RequestIsFreed(at) if has_request() => {
                requests::keep_for_start(call.arguments[at], buffers)
            }
            _ => {}
        });
        result
    }
}

unsafe fn buffers_of(transfer: TransferFunction, call: &Intercepted) -> Vec<sanitizer::Transfer> {
    let is_in_view = |bytes: &Range<usize>| {
        !bytes.is_empty() && pages::has_any(bytes.start..bytes.start + 1, state::VIEW) == Some(true)
    };
    // SAFETY: `call` is a call of `transfer`.
    let buffers = unsafe { transfer.buffers(&call.arguments, is_in_view) };
    if buffers.is_empty() || is_of_mpi(call.caller) {
        return Vec::new();
    }
    let agent = if transfer.is_mpi {
        Agent::Mpi(call.caller)
    } else {
        Agent::Function(readable(call.name), call.caller)
    };
    let of = |it: Buffer| sanitizer::Transfer {
        bytes: it.bytes,
        is_exact: it.is_exact,
        is_received: it.is_written,
        agent,
    };
    buffers.into_iter().map(of).collect()
}

fn is_of_mpi(caller: usize) -> bool {
    let file = process::module_at(caller)
        .and_then(|(path, _)| Some(path.file_name()?.to_string_lossy().into_owned()));
    // The Fortran bindings are part of MPI, but their calls are the program's.
    file.is_some_and(|file| {
        MPI_LIBRARIES.iter().any(|it| file.starts_with(it))
            && !file.contains("fort")
            && !file.contains("mpifh")
    })
}

fn readable(symbol: &'static str) -> &'static str {
    if symbol.starts_with("_Z") {
        "a stream"
    } else {
        symbol.trim_start_matches("__").trim_end_matches("_chk")
    }
}
