//! What a profile says of its run as a whole: which processes it covers, how they were timed, and what it
//! lacks.

pub mod held_back;
pub mod identity;
pub mod liveness;
pub mod partial;
pub mod source;
pub mod timing;
pub mod usage;
