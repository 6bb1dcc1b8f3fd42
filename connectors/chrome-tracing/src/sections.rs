//! Profile sections. They start and stop in any order and on any thread, so each is a span on a
//! track of its own.

use crate::events::{Edge, Encoder, Subject};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Sections {
    existing: BTreeMap<u32, Section>,
    next_id: u32,
}

struct Section {
    subject: Subject,
    is_running: bool,
    /// The next edge may come from a thread whose clock is a little behind.
    last_ns: u64,
}

impl Sections {
    pub fn create(&mut self, name: &str) -> u32 {
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        self.existing
            .insert(id, Section { subject: Subject::new(name, "section"), is_running: false, last_ns: 0 });
        id
    }

    /// A start while running and a stop while stopped change nothing.
    pub fn switch(&mut self, id: u32, edge: Edge, encoder: &mut Encoder, now_ns: u64) {
        let is_running = edge == Edge::Start;
        if let Some(section) = self.existing.get_mut(&id).filter(|section| section.is_running != is_running) {
            section.is_running = is_running;
            section.last_ns = now_ns.max(section.last_ns + 1);
            encoder.span_edge(&section.subject, edge, id.into(), section.last_ns);
        }
    }

    pub fn destroy(&mut self, id: u32) {
        self.existing.remove(&id);
    }

    pub fn running(&self) -> Vec<u32> {
        self.existing.iter().filter(|(_, section)| section.is_running).map(|(&id, _)| id).collect()
    }
}
