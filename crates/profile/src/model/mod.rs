//! A profile and its rows, as its file stores them. Times are nanoseconds, summed over threads and ranks.
//!
//! The names of the fields are the keys of the file, so they must not change. A new field needs a default,
//! since stored files lack it. Readers ignore keys that they do not know, and any other change needs a new
//! version.

pub mod callers;
pub mod estimate;
pub mod gap;
pub mod loops;
pub mod measure;
pub mod memory;
pub mod node;
pub mod pool;
pub mod profile;
pub mod section;
pub mod traffic;
pub mod waiting;
