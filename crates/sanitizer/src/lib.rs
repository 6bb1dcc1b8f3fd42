//! Finds the bugs that only a GPU would show, in a program that runs on the fake GPU. Internal to the workspace.
//!
//! The program is compiled as for ThreadSanitizer, and `connectors/sanitizer` is its runtime. The runtime tests the
//! shadow state of each access against the thread's [`Traps`]. It passes on the accesses that trap, and the fake GPU's
//! events. Each module uses only those below it:
//!
//! | Module | Has |
//! |---|---|
//! | `dispatch` | The way of each access and event through the rules, from [`Sanitizer`] on |
//! | `rules` | One file or folder for each kind of bug, with the words of its findings |
//! | `engine` | The state: of all threads, of one thread, and of its running launch |
//! | `reports` | The findings so far, counted, suppressed and folded by cause |
//! | `teams` | What the lanes of the running team do at barriers, and with their variables |
//! | `happens_before` | Which accesses a GPU would order, for missing fences and races |
//! | [`shadow`] | The shadow memory: the state of each byte of each view |
//! | `call_site`, `events` | Where and what the runtime reports, as plain data |
//!
//! **A new rule** is a file in `rules`, a call in `dispatch`, a name in `kokkoscope_findings::RULES` and a case in
//! `tests/sanitizer/programs`. `rules/mod.rs` has the steps.

mod call_site;
mod dispatch;
mod engine;
mod events;
mod happens_before;
mod reports;
mod rules;
pub mod shadow;
mod teams;
#[cfg(test)]
mod tests;

pub use dispatch::Sanitizer;
pub use engine::{Engine, Thread, Traps};
pub use events::*;
pub use happens_before::messages::Awaited;
