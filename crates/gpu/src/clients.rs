//! The libraries that take device times from the hub. They are separate builds of Rust, so this is C.

#![allow(unsafe_code)]

use crate::Operation;
use std::ffi::c_char;
use std::sync::OnceLock;

const MAX_CLIENTS: usize = 8;

/// Its name is null or a C string.
pub type RawOperation = Operation<*const c_char>;

/// What happens on the thread that tells of it.
#[repr(C, u32)]
#[derive(Clone, Copy)]
pub enum News {
    /// With its correlation id.
    Launch(u32),
    AllocationBegins,
    AllocationEnds,
    /// Work gets records again. Those of the last window have all been delivered.
    WindowOpens,
    WindowCloses,
}

#[repr(C)]
pub struct Client {
    /// The first argument of both functions.
    pub consumer: usize,
    pub hear: unsafe extern "C" fn(usize, News),
    /// Takes operations, their count, and the count of dropped ones.
    pub completed: unsafe extern "C" fn(usize, *const RawOperation, usize, u64),
}

static CLIENTS: [OnceLock<&Client>; MAX_CLIENTS] = [const { OnceLock::new() }; MAX_CLIENTS];

fn all() -> impl Iterator<Item = &'static Client> {
    CLIENTS.iter().map_while(|client| client.get().copied())
}

/// False if there are too many.
pub fn add(client: &'static Client) -> bool {
    CLIENTS.iter().any(|slot| slot.set(client).is_ok())
}

pub fn tell(news: News) {
    // SAFETY: each client comes with its own consumer.
    all().for_each(|client| unsafe { (client.hear)(client.consumer, news) });
}

pub fn deliver(work: &[RawOperation], dropped: u64) {
    // SAFETY: as above.
    all().for_each(|client| unsafe {
        (client.completed)(client.consumer, work.as_ptr(), work.len(), dropped)
    });
}
