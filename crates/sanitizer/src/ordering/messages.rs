//! Posts and completes the messages of MPI.

use crate::copies::Transfer;
use crate::engine::Engine;
use crate::order::messages::*;
use crate::order::pending::{Span, Work};
use crate::thread::Thread;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl Engine {
    /// Call it once MPI has made the request.
    pub fn post(&mut self, thread: &Thread, function: &'static str, request: Request, buffers: &[Transfer]) {
        let message = Arc::new(Message { function, request, is_in_flight: true.into() });
        let site = self.here(thread);
        for buffer in buffers {
            let (bytes, work) = (buffer.certain_bytes(), Work::Message(message.clone()));
            self.add_span(Span { bytes, is_written: buffer.is_received, site: site.clone(), work });
        }
        self.messages.0.push_back(message);
        if self.messages.0.len() > MOST_IN_FLIGHT {
            self.complete([Awaited(vec![self.messages.0[0].clone()])]);
        }
    }

    /// Call it before MPI does, since another thread may get the same handle as soon as this one completes.
    pub fn awaited(&self, request: Request) -> Awaited {
        let mut all =
            Vec::from_iter(self.messages.0.iter().filter(|it| it.request.handle == request.handle).cloned());
        if all.iter().any(|it| it.request == request) {
            all.retain(|it| it.request == request);
        }
        Awaited(all)
    }

    pub fn complete(&mut self, awaited: impl IntoIterator<Item = Awaited>) {
        awaited.into_iter().flat_map(|it| it.0).for_each(|it| it.is_in_flight.store(false, Relaxed));
        self.messages.0.retain(|it| it.is_in_flight());
        self.drop_completed();
    }
}
