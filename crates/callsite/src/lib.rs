//! Call stacks, and the application's own function, file and line in one. Internal to the workspace.
//!
//! A [`Stack`] is resolved by the process that it is of. [`Stacks`] go into a file, and a
//! [`Resolver`] reads them after the run.

mod elf;
mod function_name;
mod python;
mod resolve;
mod source_location;
mod stack;
mod stacks;
mod variable;

pub use python::Python;
pub use resolve::{Resolver, StackFrame};
pub use source_location::SourceLocation;
pub use stack::{Stack, walk};
pub use stacks::{StackId, Stacks, Unwinder};
pub use variable::variable_at;
