//! `kokkoscope check`: holds a run to absolute limits on its counts and its peak memory.
//!
//! A gate passes only what it has checked. So it is an error, and no pass, if the run lacks data, a region or a
//! space that a limit names, or if a limit is per step and the step is in doubt.

mod document;
mod limits;
mod measure;

pub use limits::Limits;
