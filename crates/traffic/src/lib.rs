//! Counts what a GPU would move for a program on the fake GPU. Internal to the workspace.
//!
//! A GPU runs 32 iterations in step, as a *warp*. One load or store of a warp is a *request*, and memory moves in
//! *sectors* of 32 bytes. The fake GPU runs one lane after another, so the requests must be reconstructed.
//!
//! A [`Meter`] takes the sanitizer's events in place of its checks. For each launch, `sampling` chooses some of its
//! `warps`, the `launch` keeps a trace of each of their lanes, and `lockstep` turns the traces into the requests that a
//! GPU would make. Each file of `measures` counts one thing, from those requests or from the copies and fences.

#![forbid(unsafe_code)]

mod arrays;
mod control_flow;
mod kernels;
mod launch;
mod lockstep;
mod measures;
mod meter;
mod request;
mod sampling;

mod warps;

pub use meter::Meter;
