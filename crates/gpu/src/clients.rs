//! The libraries that take device times from the hub. Each is a separate build of Rust, so the interface is C.

#![allow(unsafe_code)]

use crate::Operation;
use std::ffi::c_char;
use std::sync::OnceLock;

const MAX_CLIENTS: usize = 8;

/// An operation whose name is null or a C string.
pub type RawOperation = Operation<*const c_char>;

/// An event that the clients are told of at once, on the thread where it happens.
#[repr(C, u32)]
#[derive(Clone, Copy)]
pub enum Notification {
    /// A driver call with this correlation id gives the GPU work.
    Launch(u32),
    AllocationBegins,
    AllocationEnds,
    /// New work gets records again. The records of the last window have all been delivered.
    WindowOpens,
    WindowCloses,
}

#[repr(C)]
pub struct Client {
    /// The first argument of both functions.
    pub consumer: usize,
    pub notified: unsafe extern "C" fn(usize, Notification),
    /// Takes the operations, their count, and the count of dropped ones.
    pub completed: unsafe extern "C" fn(usize, *const RawOperation, usize, u64),
}

static CLIENTS: [OnceLock<&Client>; MAX_CLIENTS] = [const { OnceLock::new() }; MAX_CLIENTS];

fn all() -> impl Iterator<Item = &'static Client> {
    CLIENTS.iter().map_while(|client| client.get().copied())
}

/// Returns false if there are too many clients.
pub fn add(client: &'static Client) -> bool {
    for slot in &CLIENTS {
        if slot.set(client).is_ok() {
            return true;
        }
    }
    false
}

pub fn notify(notification: Notification) {
    for client in all() {
        // SAFETY: each client comes with its own consumer.
        unsafe { (client.notified)(client.consumer, notification) };
    }
}

pub fn deliver(work: &[RawOperation], dropped: u64) {
    for client in all() {
        // SAFETY: each client comes with its own consumer, and the pointer and the count are those of a slice.
        unsafe { (client.completed)(client.consumer, work.as_ptr(), work.len(), dropped) };
    }
}
