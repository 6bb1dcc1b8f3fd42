//! The rules: one file or folder for each kind of bug, with the words of its findings.
//!
//! # Adding a rule
//!
//! 1. Add a file here with a method of `Engine`, and declare it below. `launch_limit.rs` is the shortest example. A
//!    faulty line may run millions of times, so the method makes a cheap `Key`, and returns if `reports.count` knows
//!    it. Only for a new key does it take the call site and give `reports.add` the `Finding`, with the cause keys that
//!    fold it under an earlier finding of the same cause.
//! 2. Call the method from `dispatch`: `accesses.rs` for a load or store, `copies.rs` for a copy, I/O or MPI,
//!    `launches.rs` for a kernel or an iteration, and `fast_path.rs` for a team's event. An access arrives only if it
//!    traps, which `shadow/state.rs` and `Thread::traps` decide. State that outlasts an event goes into `engine`.
//! 3. Add the rule's name to `RULES` in `crates/findings`, so that a suppression can name it.
//! 4. Add a `BUG` with its fix, and an `OK` that resembles it, to a header in `tests/sanitizer/programs`. Its
//!    `case.hpp` says how to mark the expected finding, and the tests find the case by themselves.
//! 5. Run `make fake-kokkos` before the tests. Each fake Kokkos has its own copy of the sanitizer, so `cargo build`
//!    is not enough. For a program of your own, run the new `kokkoscope cmake` again.
//! 6. Give the rule an example and a fix in `docs/rules.md`.

mod divergent_barrier;
mod launch_limit;
mod layout;
pub mod missing_fence;
mod missing_single;
mod out_of_bounds;
mod private_variable;
mod race;
mod stale;
mod uninitialized;
mod wrong_side;
