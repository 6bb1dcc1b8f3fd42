//! Everything that touches the application's memory. None of it runs unless the guard is on.

#![allow(unsafe_code)]

mod handler;
mod instruction;
mod memory;
mod traps;

pub use handler::sees_faults_first;
pub use memory::{Flags, Memory, is_mapped};
pub use traps::{Trap, Traps, excuse_faults, has_faults, open_all};
