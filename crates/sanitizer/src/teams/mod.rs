//! x

pub mod contributions;
pub mod convergence;
pub mod missed_write;
mod single_writes;
pub mod variables;
