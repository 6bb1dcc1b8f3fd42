//! Intercepts I/O and MPI, whose accesses the compiler does not see.

use crate::runtime;
use kokkoscope_common::boundary::enter;
use kokkoscope_common::process;
use kokkoscope_relink::{Handler, Intercepted};
use kokkoscope_sanitizer::{Agent, pages, state};
use kokkoscope_transfers::{Transfer, system_functions};
use std::ops::Range;

/// The files that a GPU-aware MPI is made of. What they do with a device buffer is their own affair.
const MPI_LIBRARIES: [&str; 10] =
    ["libmpi", "libopen-", "mca_", "libucp", "libuct", "libucs", "libfabric", "libpsm", "libpmi", "libromio"];

pub fn cover_system() {
    kokkoscope_relink::cover_for_good(system_functions(), handler_for);
    cover_new_libraries();
}

/// It is quick if there are none.
pub fn cover_new_libraries() {
    kokkoscope_relink::cover_new_libraries(
        |name| Transfer::named(name).is_some(),
        |name, _| handler_for(name),
    );
}

fn handler_for(name: &str) -> Option<Handler> {
    let transfer = Transfer::named(name)?;
    Some(Box::new(move |call| {
        enter(|| check(transfer, &call));
        // SAFETY: these are the program's arguments.
        unsafe { call.pass_on() }
    }))
}

fn check(transfer: Transfer, call: &Intercepted) {
    let is_in_view = |bytes: &Range<usize>| {
        !bytes.is_empty() && pages::has_any(bytes.start..bytes.start + 1, state::VIEW) == Some(true)
    };
    // SAFETY: the arguments are those of this function.
    let buffers = unsafe { transfer.buffers(&call.arguments, is_in_view) };
    if buffers.is_empty() || is_of_mpi(call.caller) {
        return;
    }
    let agent = if transfer.is_mpi {
        Agent::Mpi(call.caller)
    } else {
        Agent::Function(readable(call.name), call.caller)
    };
    runtime::with_event(|engine, thread| {
        for buffer in buffers {
            let (bytes, is_exact, is_received) = (buffer.bytes, buffer.is_exact, buffer.is_written);
            engine.transfer(thread, &kokkoscope_sanitizer::Transfer { bytes, is_exact, is_received, agent });
        }
    });
}

fn is_of_mpi(caller: usize) -> bool {
    let file = process::module_at(caller)
        .and_then(|(path, _)| Some(path.file_name()?.to_string_lossy().into_owned()));
    // Fortran's calls come through a library of their own.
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
