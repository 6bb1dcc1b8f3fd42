//! Takes each event of the program through the rules, and keeps the engine up to date.
//!
//! A trapped access comes to `fast_path` first, and to `accesses` if it needs the lock. Events that need no rule, such
//! as a fence, go straight to the engine. Those that concern only one, such as a new mirror or a refused launch, go
//! straight to that rule.

mod accesses;
mod allocations;
mod copies;
mod fast_path;
mod launches;
mod process;

pub use fast_path::Sanitizer;
