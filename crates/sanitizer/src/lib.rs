//! Finds the bugs that only a GPU would show. Internal to the workspace.
//!
//! Each byte of each view has a [`state`] in shadow memory, which [`pages`] finds from its address. The entry
//! points test that state against their thread's [`Traps`], and only an access that trips them comes here.
//! A [`Sanitizer`] takes such accesses and the fake GPU's events, and each file of `checks` judges one kind of bug.
//! Missing fences and races are found from the `order` of accesses.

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
