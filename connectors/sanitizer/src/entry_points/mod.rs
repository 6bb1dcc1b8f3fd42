//! x

mod accesses;
mod atomics;
mod backend;
mod caller;
mod in_launch;
mod requests;
mod tool;
mod transfers;
mod wrapped;
