//! Everything that the checked program calls:
//!
//! - Its instrumented code calls `accesses` and `atomics`.
//! - The linker leads its `memcpy`, `malloc` and their relatives to `wrapped`.
//! - Its I/O and MPI are intercepted by `transfers` and `requests`.
//! - The fake GPU calls `backend` and `in_launch`.
//! - Kokkos and the other connectors call `tool`.

mod accesses;
mod atomics;
mod backend;
mod caller;
mod in_launch;
mod requests;
mod tool;
mod transfers;
mod wrapped;
