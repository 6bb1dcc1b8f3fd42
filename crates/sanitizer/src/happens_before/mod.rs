//! What orders the accesses of a program, although it runs them one after another.
//!
//! Work is cut into *steps*, which are numbered along each of the [`queues`]. A step is a copy, an iteration, or what
//! one lane of a team does between two constructs. The [`recorder`] of a launch leaves a mark with its step in the
//! [`history`] of each element that it uses. Two accesses conflict if one writes, and neither the [`schedule`] of their
//! launch, nor one of its [`release_acquire`], nor a wait for the earlier one's queue has come between them.

pub mod history;
pub mod instructions;
pub mod messages;
pub mod pending;
pub mod queues;
pub mod recorder;
pub mod relation;
pub mod release_acquire;
pub mod sampling;
pub mod schedule;
pub mod targets;
pub mod team;

pub type Step = u32;
