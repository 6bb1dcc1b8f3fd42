//! The call tree of a profile: building it, walking it, and adding it up.

pub mod builder;
mod flat;
pub mod host_time;
pub mod preorder;
pub mod subtrees;
