//! The buffers of nonblocking calls of MPI, from the call until its request completes.

use crate::events::Request;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Beyond this many, the oldest message counts as complete, since some programs never wait for their sends.
pub const MOST_IN_FLIGHT: usize = 4096;

pub struct Message {
    pub function: &'static str,
    pub request: Request,
    pub is_in_flight: AtomicBool,
}

impl Message {
    pub fn is_in_flight(&self) -> bool {
        self.is_in_flight.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Messages(pub VecDeque<Arc<Message>>);

impl Messages {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The messages that a call may complete.
pub struct Awaited(pub Vec<Arc<Message>>);
