//! The guard judges a DualView by what the program really reads and writes. It serves the builds that the
//! sanitizer does not: those for a real GPU, and those with `kokkoscope/fake_device.hpp`.
//!
//! Marks cannot show a plain read of a stale side, or a write that was never marked, and these builds have no
//! instrumentation that would. So the guard protects the pages of each view, and learns from their faults.
//! With the guard, an error means that the program read a value that one copy of the view would not have given.
//!
//! A system call gets `EFAULT` from a protected page, and no fault. The guard intercepts the calls that it knows,
//! but another one would fail and change the program's result. That is why the guard runs only on request.
//!
//! | Module | Job |
//! |---|---|
//! | `entries` | Takes faults and intercepted calls to the [`Guard`] |
//! | `checks` | The [`Guard`] itself: what each event, fault and call does to the shadows, and what is a finding |
//! | `shadow` | For each word of one view, which side is stale and because of which write |
//! | `memory` | Host memory: reading it, protecting it, and decoding the instruction that faulted |
//! | `cuda` | A CUDA GPU: fetching its memory, and watching its kernels |

mod checks;
mod cuda;
mod entries;
mod memory;
mod shadow;

pub use checks::{Guard, GuardedCopy};
pub use cuda::compute_sanitizer::warn_if_kernels_are_unwatched;
pub use entries::{start, stop_if_unsafe, unprotect_if_events_stopped};
pub use memory::pages::unprotect_all;
