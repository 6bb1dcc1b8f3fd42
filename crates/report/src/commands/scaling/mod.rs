//! `kokkoscope scaling`: how a program's time follows its number of ranks or threads, and what holds it back.
//!
//! The size of a run is its ranks times its threads. Its time is that of the main loop on the slowest rank, or
//! of the whole run if any run has no loop. Loops with different numbers of steps get a warning, and are
//! compared as they are. The smallest run is the reference.
//!
//! | Figure | Strong scaling | Weak scaling |
//! |---|---|---|
//! | Ideal time | The reference's, divided by the growth in size | The reference's |
//! | Efficiency | Ideal time over time | The same |
//! | Speed-up | Efficiency times the growth in size | The same |
//! | Time lost | Time less ideal time | The same |
//!
//! `point` divides each run's time among the causes, `study` has these figures, and `loss` names the worst
//! cause.

mod loss;
mod point;
mod study;
mod tables;

pub use study::Scaling;
