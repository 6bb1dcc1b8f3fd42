//! The functions that the guard intercepts.
//!
//! A call that transfers a buffer gets an error from protected pages, and no fault, so they are pinned for the call.

use kokkoscope_transfers::{Effect, RequestCall, TransferFunction, system_functions};

#[derive(Clone, Copy)]
pub enum Call {
    Transfers(TransferFunction),
    Completes(RequestCall),
    /// `MPI_Init`, which loads the plugins of MPI.
    LoadsLibraries,
    /// `sigaction`, which may block faults while a handler runs.
    SetsAction,
    /// The aligned `operator delete`, with which Kokkos frees host memory.
    Frees,
    MayBlockFaults,
}

const OTHER_SYSTEM_CALLS: [(&str, Call); 5] = [
    ("sigaction", Call::SetsAction),
    ("sigprocmask", Call::MayBlockFaults),
    ("pthread_sigmask", Call::MayBlockFaults),
    ("_ZdlPvSt11align_val_t", Call::Frees),
    ("_ZdlPvSt11align_val_tRKSt9nothrow_t", Call::Frees),
];

/// The symbols of the C and C++ libraries.
pub fn of_system() -> impl Iterator<Item = &'static str> {
    system_functions().chain(OTHER_SYSTEM_CALLS.map(|(name, _)| name))
}

pub fn named(symbol: &str) -> Option<Call> {
    if let Some(transfer) = TransferFunction::named(symbol) {
        return Some(Call::Transfers(transfer));
    }
    let Some((name, _)) = kokkoscope_mpi::function_of(symbol) else {
        return OTHER_SYSTEM_CALLS.iter().find(|it| it.0 == symbol).map(|it| it.1);
    };
    match name {
        "Init" | "Init_thread" => Some(Call::LoadsLibraries),
        _ => RequestCall::named(symbol)
            .filter(|it| matches!(it.effect, Effect::Completes(_)))
            .map(Call::Completes),
    }
}
