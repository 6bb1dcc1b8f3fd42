//! How a program's time follows its number of ranks or threads, and what holds it back.

mod loss;
mod point;
mod study;
mod tables;

pub use study::Scaling;
