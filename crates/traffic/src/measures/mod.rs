//! Each file is one measure. The first four take a kernel's requests, and the last two the events around kernels.

pub mod atomics;
pub mod lanes;
pub mod sectors;
pub mod strides;

mod call_sites;
pub mod copies;
pub mod fences;
