//! Each file is one measure: `atomics`, `lanes`, `sectors` and `strides` of requests, and `copies` and `fences` of
//! events.
//!
//! A new measure of requests is a field of `AccessCounters` in `kernels.rs`, and one of events a field of the `Meter`.
//! The result goes into the profile's `traffic`, and its advice into `crates/report`, which sees all uses of a view.

pub mod atomics;
pub mod lanes;
pub mod sectors;
pub mod strides;

mod call_sites;
pub mod copies;
pub mod fences;
