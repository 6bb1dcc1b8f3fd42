//! The happens-before relation: which accesses a GPU would order, although the fake GPU runs them all one after
//! another.
//!
//! Work is cut into *steps*, which are numbered along each of the [`queues`]. A step is a copy, an iteration, or what
//! one lane of a team does between two constructs. The [`recorder`] of a launch leaves a *record* with its step in the
//! [`history`] of each element that it uses. Two accesses conflict if one writes and none of these orders them:
//!
//! - the [`schedule`] of their launch, with the barriers of its [`team`];
//! - a lock or a flag, which [`release_acquire`] follows;
//! - a wait of the host for the earlier one's queue, which ends its [`pending`] accesses.
//!
//! The host waits at a fence, a copy without an instance, a reduction or scan into a scalar, and the freeing of a view
//! or an instance. A tool's fence does not count.
//!
//! So a bug is found in one run, whatever the timing. Threads of the host count as ordered with each other.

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
